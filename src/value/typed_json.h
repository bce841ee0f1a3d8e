/* DynamoDB's JSON, in which every value names its type: {"S": "text"}, {"N": "12"} and so on. */
#pragma once

#include "value/value.h"

/* The typed form is itself a value, so that it can be filtered and placed in a larger one. */
struct value typed_json_wrap(struct arena *arena, struct value value);

/* What the typed form has under its tag. */
struct value typed_json_content(struct arena *arena, struct value value);

/* An item is a map of typed attributes, with no tag of its own. None stays none. */
struct value typed_json_wrap_item(struct arena *arena, struct value item);

/* For a value made of JSON's own types. Unlike json_write_value, it adds no dollar signs. */
void typed_json_write(struct buffer *json, struct value typed);

/* Writes an item, or a key, as text with no typed form in between. */
void typed_json_write_item(struct buffer *json, struct value item);

/*
 * Reads what json_parse_plain gave. The error names the attribute. It is ERROR_INVALID_JSON if a
 * part has the wrong JSON type or is not base64.
 */
bool typed_json_read(struct arena *arena, struct value typed, struct value *value,
                     struct error *error);
bool typed_json_read_item(struct arena *arena, struct value typed, struct value *item,
                          struct error *error);
