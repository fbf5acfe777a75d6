/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/train/hugging_face.h"

#include "base/json.h"

/* These keep every count of parameters within 64 bits. */
#define MAX_WIDTH (1 << 18)
#define MAX_VOCABULARY (1 << 24)
#define MAX_COUNT 4096 /* of heads or experts, and a head's size */

struct config {
	struct model_shape shape;
	const char *type;
	uint32_t shared_experts;
};

#define NUMBER(key, member, least, most) \
	key, FIELD_U32, offsetof(struct config, member), .min = (least), .max = (most)

static const struct json_field fields[] = {
	{"model_type", FIELD_TEXT, .offset = offsetof(struct config, type)},
	{NUMBER("hidden_size", shape.hidden, 1, MAX_WIDTH), .required = true},
	{NUMBER("num_hidden_layers", shape.layers, 1, MODEL_MAX_LAYERS), .required = true},
	{NUMBER("vocab_size", shape.vocabulary, 1, MAX_VOCABULARY), .required = true},
	{NUMBER("num_attention_heads", shape.heads, 1, MAX_COUNT), .required = true},
	{NUMBER("intermediate_size", shape.dense_size, 1, MAX_WIDTH), .required = true},
	{"tie_word_embeddings", FIELD_BOOL,
         .offset = offsetof(struct config, shape.ties_embeddings)},
	{NUMBER("num_key_value_heads", shape.kv_heads, 1, MAX_COUNT)},
	{NUMBER("head_dim", shape.head_size, 1, MAX_COUNT)},
	{NUMBER("kv_lora_rank", shape.latent.kv_rank, 0, MAX_WIDTH)},
	{NUMBER("q_lora_rank", shape.latent.query_rank, 0, MAX_WIDTH)},
	{NUMBER("qk_nope_head_dim", shape.latent.key_size, 0, MAX_COUNT)},
	{NUMBER("qk_rope_head_dim", shape.latent.rotary_size, 0, MAX_COUNT)},
	{NUMBER("v_head_dim", shape.latent.value_size, 0, MAX_COUNT)},
	/* Mixtral, Qwen and DeepSeek each have their own names for experts. */
	{NUMBER("num_local_experts", shape.experts, 0, MAX_COUNT)},
	{NUMBER("num_experts", shape.experts, 0, MAX_COUNT)},
	{NUMBER("n_routed_experts", shape.experts, 0, MAX_COUNT)},
	{NUMBER("num_experts_per_tok", shape.experts_per_token, 0, MAX_COUNT)},
	{NUMBER("moe_intermediate_size", shape.expert_size, 0, MAX_WIDTH)},
	{NUMBER("shared_expert_intermediate_size", shape.shared_size, 0, MAX_WIDTH)},
	{NUMBER("n_shared_experts", shared_experts, 0, MAX_COUNT)},
	{NUMBER("first_k_dense_replace", shape.first_expert_layer, 0, MODEL_MAX_LAYERS)},
	{0},
};

static const char *const known_types[] = {
	"llama", "mistral", "mixtral", "qwen2",       "qwen3",       "qwen2_moe", "qwen3_moe",
	"gemma", "gemma2",  "phi3",    "deepseek_v2", "deepseek_v3", NULL,
};

/* A config holds much that is no part of the shape, and writes null for what it lacks. */
static json_t *shape_members(json_t *document)
{
	json_t *members = json_object();

	for (const struct json_field *field = fields; field->key; field++) {
		json_t *value = json_object_get(document, field->key);

		if (value && !json_is_null(value))
			json_object_set(members, field->key, value);
	}
	return members;
}

static bool read_config(json_t *members, struct config *config, GError **error)
{
	struct model_shape *shape = &config->shape;

	if (!json_read_fields(members, "", fields, config, error))
		return false;
	if (shape->experts &&
	    (!shape->experts_per_token || shape->experts_per_token > shape->experts))
		return input_error(error, "num_experts_per_tok: must be from 1 to the %u experts",
		                   shape->experts);
	if (!json_object_get(members, "tie_word_embeddings"))
		shape->ties_embeddings = g_str_has_prefix(config->type, "gemma");
	shape->kv_heads = shape->kv_heads ?: shape->heads;
	shape->head_size = shape->head_size ?: shape->hidden / shape->heads;
	shape->expert_size = shape->expert_size ?: shape->dense_size;
	shape->shared_size += config->shared_experts * shape->expert_size;
	shape->router_has_bias = g_str_equal(config->type, "deepseek_v3");
	return true;
}

/* These keys of Qwen and DeepSeek make some layers dense among those with experts. */
static void warn_of_dense_layers(const json_t *config, const char *file, GPtrArray *warnings)
{
	static const char *const keys[] = {"decoder_sparse_step", "moe_layer_freq",
	                                   "mlp_only_layers"};

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		const json_t *value = json_object_get(config, keys[i]);

		if (json_number_value(value) > 1 || json_array_size(value))
			texts_add_once(warnings,
			               "%s: %s has no effect: the layers that it makes dense are "
			               "counted as if they had experts",
			               file, keys[i]);
	}
}

bool hugging_face_read(const char *path, struct model_shape *shape, GPtrArray *warnings,
                       GError **error)
{
	g_autofree char *file = g_file_test(path, G_FILE_TEST_IS_DIR)
	                                ? g_build_filename(path, "config.json", NULL)
	                                : g_strdup(path);
	g_autoptr(json_t) document = json_read_file(file, error);
	struct config config = {.shape.name = path, .type = ""};

	if (!document)
		return false;

	json_t *decoder = json_object_get(document, "text_config");
	bool is_nested = json_is_object(decoder);
	g_autoptr(json_t) members = shape_members(is_nested ? decoder : document);

	if (!read_config(members, &config, error)) {
		g_prefix_error(error, "%s: %s", file, is_nested ? "text_config: " : "");
		return false;
	}

	g_autofree char *type = excerpt(config.type, QUOTED_CHARS);

	if (is_nested)
		g_ptr_array_add(
			warnings,
			g_strdup_printf("%s: only the decoder of text_config is trained", file));
	if (!g_strv_contains(known_types, config.type))
		g_ptr_array_add(
			warnings,
			g_strdup_printf("%s: model_type \"%s\" is unknown, so the model is counted "
		                        "as if its layers were those of Llama or Mixtral",
		                        file, type));
	if (config.shape.experts)
		warn_of_dense_layers(is_nested ? decoder : document, file, warnings);
	*shape = config.shape;
	return true;
}
