/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Changed bytes break most JSON, and seldom spell a field's name. These changes keep a document
 * well formed, so that it reaches the code behind the parser.
 */

#include <protobuf-c/protobuf-c.h>

#include "base/json.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* Change one value. With a `schema`, which may be NULL, fields that are absent are added too. */
void mutate_document(json_t *document, const ProtobufCMessageDescriptor *schema, GRand *random);

/* Replace `data` with the document's text, if that fits. Returns the new size. */
size_t mutate_store(json_t *document, uint8_t *data, size_t size, size_t max_size);

/* The body of a custom mutator: mostly those two, and otherwise a change of bytes. */
size_t mutate_json(uint8_t *data, size_t size, size_t max_size, unsigned seed,
                   const ProtobufCMessageDescriptor *schema);
