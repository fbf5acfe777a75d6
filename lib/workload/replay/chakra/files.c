/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/replay/chakra/files.h"

#include <errno.h>

#include "coll/job.h"

#define SEPARATORS "._-"

/* Splits "run.7.et.gz" into "run" and 7. Returns a new string, or NULL for any other name. */
static char *split_name(const char *name, guint64 *rank)
{
	const char *extension = g_str_has_suffix(name, ".et.gz") ? ".et.gz" : ".et";

	if (*name == '.' || !g_str_has_suffix(name, extension))
		return NULL;

	const char *end = name + strlen(name) - strlen(extension), *digits = end;

	while (digits > name && g_ascii_isdigit(digits[-1]))
		digits--;
	if (digits == end)
		return NULL;
	*rank = g_ascii_strtoull(digits, NULL, 10);
	return g_strndup(name, (size_t)(digits - name) -
	                               (digits > name && strchr(SEPARATORS, digits[-1])));
}

static bool add_file(GPtrArray *paths, guint64 rank, const char *path, GError **error)
{
	if (rank >= JOB_MAX_RANKS)
		return input_error(error,
		                   "%s: the rank in this name is beyond the limit of %d ranks",
		                   path, JOB_MAX_RANKS);
	if (rank >= paths->len)
		g_ptr_array_set_size(paths, (int)rank + 1);
	if (paths->pdata[rank])
		return input_error(error, "%s and %s are both for rank %u",
		                   (char *)paths->pdata[rank], path, (unsigned)rank);
	paths->pdata[rank] = g_strdup(path);
	return true;
}

/* If `*stem` is NULL, the folder must hold only one trace, and it gets that one's NAME. */
static bool list_folder(const char *folder, char **stem, GPtrArray *paths, GError **error)
{
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	bool is_chosen = *stem;

	if (!listing)
		return input_error(error, "%s: %s", folder, g_strerror(errno));
	for (const char *name; (name = g_dir_read_name(listing));) {
		guint64 rank = 0;
		g_autofree char *own = split_name(name, &rank),
				*path = g_build_filename(folder, name, NULL);

		if (!own || (is_chosen && !g_str_equal(own, *stem)))
			continue;
		*stem = *stem ?: g_strdup(own);
		if (!g_str_equal(own, *stem))
			return input_error(
				error,
				"%s: the folder holds the traces \"%s\" and \"%s\"; choose one, "
				"as in %s/%s",
				folder, *stem, own, folder, own);
		if (!add_file(paths, rank, path, error))
			return false;
	}
	return true;
}

static bool has_every_rank(GPtrArray *paths, const char *path, uint32_t ranks, GError **error)
{
	guint found = 0;

	for (guint rank = 0; rank < paths->len; rank++)
		found += paths->pdata[rank] != NULL;
	if (!found)
		return input_error(error,
		                   "%s: there is no such file, and no file for each rank with a "
		                   "name like NAME.0.et",
		                   path);
	if (found == 1 && ranks) {
		g_ptr_array_remove_range(paths, 0, paths->len - 1);
		return true;
	}
	for (guint rank = 0; rank < MAX(paths->len, ranks); rank++)
		if (rank == paths->len || !paths->pdata[rank])
			return input_error(error,
			                   "%s: the file of rank %u is missing; each of the ranks "
			                   "0 to %u needs one",
			                   path, rank, MAX(paths->len, ranks) - 1);
	return true;
}

bool chakra_files_find(const char *path, uint32_t ranks, struct chakra_files *files, GError **error)
{
	bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
	g_autofree char *folder = is_folder ? g_strdup(path) : g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(path), *stem = NULL;

	*files = (struct chakra_files){.paths = g_ptr_array_new_with_free_func(g_free)};
	if (!is_folder && g_file_test(path, G_FILE_TEST_EXISTS)) {
		g_ptr_array_add(files->paths, g_strdup(path));
		stem = split_name(name, &(guint64){0});
	} else {
		stem = is_folder ? NULL : g_strdup(name);
		if (!list_folder(folder, &stem, files->paths, error) ||
		    !has_every_rank(files->paths, path, ranks, error))
			return false;
	}

	g_autofree char *groups_name = g_strconcat(stem ?: "", ".json", NULL);
	g_autofree char *groups = g_build_filename(folder, groups_name, NULL);

	if (stem && g_file_test(groups, G_FILE_TEST_EXISTS))
		files->groups = g_steal_pointer(&groups);
	return true;
}

void chakra_files_clear(struct chakra_files *files)
{
	g_ptr_array_unref(files->paths);
	g_free(files->groups);
}
