/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/train/models.h"

#include "base/text.h"
#include "workload/train/hugging_face.h"

#define LLAMA_3 .vocabulary = 128256, .kv_heads = 8, .head_size = 128

static const struct model_shape shapes[] = {
	{"llama3-8b", .hidden = 4096, .layers = 32, .heads = 32, .dense_size = 14336, LLAMA_3},
	{"llama3-70b", .hidden = 8192, .layers = 80, .heads = 64, .dense_size = 28672, LLAMA_3},
	{"llama3-405b", .hidden = 16384, .layers = 126, .heads = 128, .dense_size = 53248, LLAMA_3},
	{"mixtral-8x7b", .hidden = 4096, .layers = 32, .vocabulary = 32000, .heads = 32,
         .kv_heads = 8, .head_size = 128, .experts = 8, .experts_per_token = 2,
         .expert_size = 14336},
	{"deepseek-v3", .hidden = 7168, .layers = 61, .vocabulary = 129280, .heads = 128,
         .kv_heads = 128,
         .latent = {.kv_rank = 512,
                    .query_rank = 1536,
                    .key_size = 128,
                    .rotary_size = 64,
                    .value_size = 128},
         .dense_size = 18432, .experts = 256, .experts_per_token = 8, .expert_size = 2048,
         .shared_size = 2048, .first_expert_layer = 3, .router_has_bias = true},
};

char **model_shape_names(void)
{
	char **names = g_new0(char *, G_N_ELEMENTS(shapes) + 1);

	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
		names[i] = g_strdup(shapes[i].name);
	return names;
}

bool model_shape_find(const char *model, struct model_shape *shape, GPtrArray *warnings,
                      GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
		if (!g_ascii_strcasecmp(model, shapes[i].name)) {
			*shape = shapes[i];
			return true;
		}
	if (g_file_test(model, G_FILE_TEST_EXISTS))
		return hugging_face_read(model, shape, warnings, error);

	g_auto(GStrv) names = model_shape_names();
	g_autofree char *list = g_strjoinv(", ", names), *shown = excerpt(model, 4 * QUOTED_CHARS);

	return input_error(error, "%s: there is no such file, and the built-in models are %s",
	                   shown, list);
}
