/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/check/inventory_output.h"

#include "report/grid.h"
#include "report/outcome.h"

/* Names in sysfs may be any bytes. */
static void extend_with_text(struct rows *rows, const char *column, const char *text)
{
	g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

	rows_extend(rows, ROW(text_cell(column, valid)));
}

static struct cell node_cell(int node)
{
	return int_cell("numa_node", node < 0 ? ABSENT_INT : node);
}

static void add_nic_row(struct rows *rows, const struct inventory_nic *nic)
{
	rows_add(rows, ROW(text_cell("address", nic->address), text_cell("ids", nic->ids),
	                   text_cell("model", nic->model ? nic->model->name : NULL),
	                   text_cell("dpdk_driver", nic->model ? nic->model->driver : NULL)));
	extend_with_text(rows, "driver", nic->driver);
	extend_with_text(rows, "interface", nic->interface);
	rows_extend(rows,
	            ROW(node_cell(nic->node), text_cell("link", nic->link),
	                real_cell("speed_gbps", nic->speed_bps ? nic->speed_bps / 1e9 : NAN)));
	if (nic->pcie.lanes)
		rows_extend(rows, ROW(int_cell("pcie_generation", nic->pcie.generation),
		                      int_cell("pcie_lanes", nic->pcie.lanes),
		                      real_cell("pcie_gbps", nic->pcie.bps / 1e9)));
	if (nic->pcie.lanes && nic->card_bps)
		rows_extend(rows, ROW(bool_cell("pcie_suffices", nic->pcie.bps >= nic->card_bps)));
	extend_with_text(rows, "iommu_group", nic->iommu_group);
	extend_with_text(rows, "left_out", nic->left_out);
}

static struct rows *nic_rows(const struct inventory *inventory)
{
	struct rows *rows = rows_new("nics");

	for (guint i = 0; i < inventory->nics->len; i++)
		add_nic_row(rows, inventory->nics->pdata[i]);
	return rows;
}

static struct rows *hugepage_rows(const struct inventory *inventory)
{
	struct rows *rows = rows_new("hugepages");

	for (guint i = 0; i < inventory->nodes->len; i++) {
		struct inventory_node node =
			g_array_index(inventory->nodes, struct inventory_node, i);

		rows_add(rows, ROW(node_cell(node.number),
		                   int_cell("total_mib", (int64_t)node.hugepages.total_mib),
		                   int_cell("free_mib", (int64_t)node.hugepages.free_mib)));
	}
	return rows;
}

G_GNUC_PRINTF(2, 3)
static void print_escaped_line(FILE *out, const char *format, ...)
{
	g_autofree char *text = NULL;

	FORMATTED(text, format);

	g_autofree char *line = excerpt(text, SIZE_MAX);

	fprintf(out, "%s\n", line);
}

static void print_nics(const struct inventory *inventory, FILE *out)
{
	struct grid_column columns[] = {
		{.key = "address"},
		{.key = "ids"},
		{.key = "model"},
		{.key = "driver"},
		{.key = "interface"},
		{"numa_node", "NUMA", .unit = "node"},
		{.key = "link"},
		{"speed_gbps", "speed", .unit = "Gb/s"},
		{"pcie_generation", "PCIe", .unit = "gen"},
		{"pcie_lanes", "PCIe", .unit = "lanes"},
		{"pcie_gbps", "PCIe", "Gb/s", .format = "%.1f"},
		{"pcie_suffices", "PCIe", .unit = "enough"},
		{"iommu_group", "IOMMU", .unit = "group"},
	};
	g_autoptr(rows_t) rows = nic_rows(inventory);

	if (rows_count(rows))
		grid_print(&(struct grid){columns, G_N_ELEMENTS(columns)}, rows, out);
	else
		fputs("# This server has no PCI NIC.\n", out);
}

static void print_host(const struct inventory *inventory, FILE *out)
{
	g_autoptr(rows_t) hugepages = hugepage_rows(inventory);

	grid_print_rows(hugepages, out);
	fprintf(out, "#\n# The server has %s IOMMU in use. DPDK is release %.2f.\n",
	        inventory->has_iommu ? "an" : "no", inventory->dpdk->release / 100.0);
	for (guint i = 0; i < inventory->nics->len; i++) {
		const struct inventory_nic *nic = inventory->nics->pdata[i];

		if (nic->left_out)
			print_escaped_line(out, "# %s is left out: %s", nic->address,
			                   nic->left_out);
	}
}

static void add_steps(json_t *steps, const char *address, const GPtrArray *remedies)
{
	for (guint i = 0; i < remedies->len; i++) {
		const struct remedy *remedy = remedies->pdata[i];
		g_autofree char *cause = g_utf8_make_valid(remedy->cause, -1);

		json_array_append_new(steps,
		                      json_pack("{ss* ss so ss*}", "address", address, "cause",
		                                cause, "commands", json_texts(remedy->commands),
		                                "by_hand", remedy->by_hand));
	}
}

static json_t *steps_of(const struct inventory *inventory)
{
	json_t *steps = json_array();

	add_steps(steps, NULL, inventory->hugepage_remedies);
	for (guint i = 0; i < inventory->nics->len; i++) {
		const struct inventory_nic *nic = inventory->nics->pdata[i];

		add_steps(steps, nic->address, nic->remedies);
	}
	return steps;
}

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* Several NICs may need one package or module, which `printed` keeps to one mention. */
static void print_step(const json_t *step, GHashTable *printed, FILE *out)
{
	const char *address = text_at(step, "address"), *by_hand = text_at(step, "by_hand");
	const json_t *commands = json_object_get(step, "commands");
	bool any_printed = false;

	print_escaped_line(out, "# %s%s%s", address ?: "", address ? ": " : "",
	                   text_at(step, "cause"));
	for (size_t i = 0; i < json_array_size(commands); i++) {
		const char *command = json_string_value(json_array_get(commands, i));

		if (!g_hash_table_add(printed, (char *)command))
			continue;
		print_escaped_line(out, "%s", command);
		any_printed = true;
	}
	if (by_hand)
		fprintf(out, "#   by hand: %s\n", by_hand);
	else if (!any_printed)
		fputs("#   as above\n", out);
}

static void print_steps(const struct inventory *inventory, FILE *out)
{
	g_autoptr(json_t) steps = steps_of(inventory);
	g_autoptr(GHashTable) printed = g_hash_table_new(g_str_hash, g_str_equal);

	if (json_array_size(steps))
		fputs("\n# What remains to do, as root:\n", out);
	else if (!inventory->is_ring)
		fputs("\n# Nothing remains to do.\n", out);
	for (size_t i = 0; i < json_array_size(steps); i++)
		print_step(json_array_get(steps, i), printed, out);
}

/* With a line for each port, so that one is easy to strike out. */
static void print_testbed(const struct inventory *inventory, FILE *out)
{
	const json_t *ports = json_object_get(inventory->testbed, "ports");

	fputs(inventory->is_ring
	              ? "\n# With no NIC to use, here is a testbed of two ports joined in memory.\n"
	              : "\n# Here is a testbed to start from.\n",
	      out);
	fputs("# Save it as FILE, and go on with: rocemu check CONFIG --testbed FILE\n"
	      "{\"format\": 1, \"ports\": [",
	      out);
	for (size_t i = 0; i < json_array_size(ports); i++) {
		fputs(i ? ",\n  " : "\n  ", out);
		json_dumpf(json_array_get(ports, i), out, 0);
	}
	fputs("\n]}\n", out);
}

void inventory_print(const struct inventory *inventory, FILE *out)
{
	print_nics(inventory, out);
	print_host(inventory, out);
	print_steps(inventory, out);
	print_testbed(inventory, out);
}

void inventory_print_json(const struct inventory *inventory, FILE *out)
{
	g_autoptr(GPtrArray) tables = tables_new();

	g_ptr_array_add(tables, nic_rows(inventory));
	g_ptr_array_add(tables, hugepage_rows(inventory));

	g_autoptr(json_t) object =
		json_pack("{si ss s[] s[] so sb so so sO}", "format", RESULTS_FORMAT, "status",
	                  outcome_status_name(OUTCOME_SUCCESS), "warnings", "errors", "tables",
	                  tables_to_json(tables), "iommu", inventory->has_iommu, "dpdk",
	                  json_sprintf("%.2f", inventory->dpdk->release / 100.0), "steps",
	                  steps_of(inventory), "testbed", inventory->testbed);

	json_dumpf(object, out, OUTPUT_JSON_FLAGS);
	fputc('\n', out);
}
