/* SPDX-License-Identifier: BSD-3-Clause */
#include "mutate.h"

#include "otg/codec/reflect.h"

#define DRAW(random, count) ((size_t)g_rand_int_range(random, 0, (gint32)(count)))

/* An object or a list, with the type of the object or of the list's items if that is known. */
struct node {
	json_t *json;
	const ProtobufCMessageDescriptor *type;
};

struct mutation {
	GRand *random;
	GArray *nodes;
	GPtrArray *strings;
};

static const ProtobufCFieldDescriptor *field_named(const ProtobufCMessageDescriptor *type,
                                                   const char *name)
{
	return type ? protobuf_c_message_descriptor_get_field_by_name(type, name) : NULL;
}

static void survey(struct mutation *mutation, json_t *json, const ProtobufCMessageDescriptor *type)
{
	const char *key;
	json_t *value;
	size_t index;

	if (json_is_string(json))
		g_ptr_array_add(mutation->strings, json);
	if (json_is_object(json) || json_is_array(json))
		g_array_append_vals(mutation->nodes, &(struct node){json, type}, 1);
	json_array_foreach (json, index, value)
		survey(mutation, value, type);
	json_object_foreach (json, key, value) {
		const ProtobufCFieldDescriptor *field = field_named(type, key);
		bool is_message = field && field->type == PROTOBUF_C_TYPE_MESSAGE;

		survey(mutation, value, is_message ? field->descriptor : NULL);
	}
}

/* Small, or beside a power of two, which is where limits and overflows lie. */
static json_t *draw_whole(GRand *random)
{
	if (g_rand_boolean(random))
		return json_integer((json_int_t)DRAW(random, 9));
	return json_integer((json_int_t)((UINT64_C(1) << DRAW(random, DRAW(random, 3) ? 33 : 63)) +
	                                 DRAW(random, 3) - 1));
}

static json_t *draw_real(GRand *random)
{
	static const double reals[] = {0, 1e-30, 1e-9, 0.001, 0.5, 1, 99.9, 100, 1e6, 1e30, -1};

	return json_real(reals[DRAW(random, G_N_ELEMENTS(reals))]);
}

/* Another of the document's own, so that references often find a target. */
static json_t *draw_string(const struct mutation *mutation)
{
	const GPtrArray *strings = mutation->strings;

	return strings->len ? json_copy(strings->pdata[DRAW(mutation->random, strings->len)])
	                    : json_string("");
}

static json_t *draw_item(const struct mutation *mutation, const ProtobufCFieldDescriptor *field)
{
	const ProtobufCEnumDescriptor *choices = field->descriptor;

	switch (field->type) {
	case PROTOBUF_C_TYPE_MESSAGE:
		return json_object();
	case PROTOBUF_C_TYPE_ENUM:
		return json_string(choices->values[DRAW(mutation->random, choices->n_values)].name);
	case PROTOBUF_C_TYPE_STRING:
		return draw_string(mutation);
	case PROTOBUF_C_TYPE_BOOL:
		return json_boolean(g_rand_boolean(mutation->random));
	case PROTOBUF_C_TYPE_FLOAT:
	case PROTOBUF_C_TYPE_DOUBLE:
		return draw_real(mutation->random);
	default:
		return draw_whole(mutation->random);
	}
}

/* If the field is one of the object's choices, it becomes the one that is chosen. */
static void set_field(const struct mutation *mutation, struct node node)
{
	const ProtobufCFieldDescriptor *field =
		&node.type->fields[DRAW(mutation->random, node.type->n_fields)];
	const ProtobufCFieldDescriptor *choice = field_named(node.type, "choice");
	json_t *item = draw_item(mutation, field);

	if (choice &&
	    protobuf_c_enum_descriptor_get_value_by_name(choice->descriptor, field->name)) {
		json_object_del(node.json,
		                json_string_value(json_object_get(node.json, "choice")) ?: "");
		json_object_set_new(node.json, "choice", json_string(field->name));
	}
	json_object_set_new(node.json, field->name,
	                    field_is_list(field) ? json_pack("[o]", item) : item);
}

static json_t *draw_like(const struct mutation *mutation, const json_t *value)
{
	if (json_is_string(value))
		return draw_string(mutation);
	if (json_is_number(value))
		return DRAW(mutation->random, json_is_real(value) ? 2 : 8)
		               ? draw_whole(mutation->random)
		               : draw_real(mutation->random);
	return json_boolean(!json_is_true(value));
}

static void change_member(const struct mutation *mutation, json_t *object)
{
	void *member = json_object_iter(object);

	for (size_t skip = DRAW(mutation->random, json_object_size(object)); skip; skip--)
		member = json_object_iter_next(object, member);
	if (DRAW(mutation->random, 6))
		json_object_iter_set_new(object, member,
		                         draw_like(mutation, json_object_iter_value(member)));
	else
		json_object_del(object, json_object_iter_key(member));
}

static void change_item(const struct mutation *mutation, json_t *list)
{
	size_t index = DRAW(mutation->random, json_array_size(list));
	json_t *item = json_array_get(list, index);
	size_t change = DRAW(mutation->random, 3);

	if (change == 0)
		json_array_append_new(list, json_deep_copy(item));
	else if (change == 1)
		json_array_set_new(list, index, draw_like(mutation, item));
	else
		json_array_remove(list, index);
}

void mutate_document(json_t *document, const ProtobufCMessageDescriptor *schema, GRand *random)
{
	g_autoptr(GArray) nodes = g_array_new(false, false, sizeof(struct node));
	g_autoptr(GPtrArray) strings = g_ptr_array_new();
	struct mutation mutation = {random, nodes, strings};

	survey(&mutation, document, schema);

	struct node node = g_array_index(nodes, struct node, DRAW(random, nodes->len));

	if (json_is_object(node.json) && node.type && node.type->n_fields && DRAW(random, 3))
		set_field(&mutation, node);
	else if (json_object_size(node.json))
		change_member(&mutation, node.json);
	else if (json_array_size(node.json))
		change_item(&mutation, node.json);
}

size_t mutate_store(json_t *document, uint8_t *data, size_t size, size_t max_size)
{
	size_t needed = json_dumpb(document, NULL, 0, JSON_COMPACT);

	return needed && needed <= max_size
	               ? json_dumpb(document, (char *)data, max_size, JSON_COMPACT)
	               : size;
}

size_t mutate_json(uint8_t *data, size_t size, size_t max_size, unsigned seed,
                   const ProtobufCMessageDescriptor *schema)
{
	g_autoptr(json_t) document =
		seed % 4 ? json_read_text((const char *)data, size, NULL) : NULL;

	if (!document)
		return LLVMFuzzerMutate(data, size, max_size);

	g_autoptr(GRand) random = g_rand_new_with_seed(seed);

	mutate_document(document, schema, random);
	return mutate_store(document, data, size, max_size);
}
