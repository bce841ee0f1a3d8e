#include "value/typed_json.h"

#include "base/base64.h"
#include "value/decimal.h"
#include "value/json.h"

/* Numbers and bytes travel as text. */
static struct value plain_scalar(struct arena *arena, struct value scalar)
{
    struct buffer text = {.arena = arena};

    switch (scalar.type) {
    case VALUE_NULL:
        return value_of_boolean(true);
    case VALUE_NUMBER:
        decimal_format(&text, scalar);
        return value_of(VALUE_STRING, buffer_bytes(&text));
    case VALUE_BINARY:
        base64_encode(&text, scalar.payload, BASE64_STANDARD);
        return value_of(VALUE_STRING, buffer_bytes(&text));
    default:
        return scalar;
    }
}

static struct value wrap_elements(struct arena *arena, struct value container)
{
    struct reader elements = reader_of(container.payload);
    struct buffer list = {.arena = arena};
    struct value element;

    while (value_next_element(&elements, container.type, &element)) {
        value_encode(&list, value_is_set(container) ? plain_scalar(arena, element)
                                                    : typed_json_wrap(arena, element));
    }
    return value_of(VALUE_LIST, buffer_bytes(&list));
}

struct value typed_json_wrap_item(struct arena *arena, struct value item)
{
    struct reader members = reader_of(item.payload);
    struct buffer map = {.arena = arena};
    struct value_member member;

    if (!value_exists(item)) {
        return item;
    }
    while (value_next_member(&members, &member.name, &member.value)) {
        value_append_member(&map, member.name, typed_json_wrap(arena, member.value));
    }
    return value_of(VALUE_MAP, buffer_bytes(&map));
}

struct value typed_json_content(struct arena *arena, struct value value)
{
    if (value.type == VALUE_MAP) {
        return typed_json_wrap_item(arena, value);
    }
    return value_is_container(value) ? wrap_elements(arena, value) : plain_scalar(arena, value);
}

struct value typed_json_wrap(struct arena *arena, struct value value)
{
    struct buffer map = {.arena = arena};

    value_append_member(&map, bytes_of_text(value_type_tag(value.type)),
                        typed_json_content(arena, value));
    return value_of(VALUE_MAP, buffer_bytes(&map));
}

void typed_json_write(struct buffer *json, struct value typed)
{
    struct reader children = reader_of(typed.payload);
    bool is_map = typed.type == VALUE_MAP;
    struct value_member child;

    if (!value_is_container(typed)) {
        json_write_value(json, typed);
        return;
    }

    buffer_append_byte(json, is_map ? '{' : '[');
    while (value_next_child(&children, typed.type, &child)) {
        if (is_map) {
            json_write_string(json, child.name);
            buffer_append_byte(json, ':');
        }
        typed_json_write(json, child.value);
        if (children.rest.size > 0) {
            buffer_append_byte(json, ',');
        }
    }
    buffer_append_byte(json, is_map ? '}' : ']');
}

/* Straight to text */

static void write_attribute(struct buffer *json, struct value value);

static void write_scalar(struct buffer *json, struct value scalar)
{
    switch (scalar.type) {
    case VALUE_NULL:
        buffer_append(json, BYTES("true"));
        break;
    case VALUE_NUMBER:
        buffer_append_byte(json, '"');
        decimal_format(json, scalar);
        buffer_append_byte(json, '"');
        break;
    case VALUE_BINARY:
        buffer_append_byte(json, '"');
        base64_encode(json, scalar.payload, BASE64_STANDARD);
        buffer_append_byte(json, '"');
        break;
    default:
        json_write_value(json, scalar);
    }
}

static void write_elements(struct buffer *json, struct value container)
{
    struct reader elements = reader_of(container.payload);
    struct value element;

    buffer_append_byte(json, '[');
    while (value_next_element(&elements, container.type, &element)) {
        if (value_is_set(container)) {
            write_scalar(json, element);
        } else {
            write_attribute(json, element);
        }
        if (elements.rest.size > 0) {
            buffer_append_byte(json, ',');
        }
    }
    buffer_append_byte(json, ']');
}

static void write_attribute(struct buffer *json, struct value value)
{
    /* Most attributes are strings. */
    if (value.type == VALUE_STRING) {
        buffer_append(json, BYTES("{\"S\":"));
        json_write_string(json, value.payload);
        buffer_append_byte(json, '}');
        return;
    }

    buffer_append(json, BYTES("{\""));
    buffer_append_text(json, value_type_tag(value.type));
    buffer_append(json, BYTES("\":"));
    if (value.type == VALUE_MAP) {
        typed_json_write_item(json, value);
    } else if (value_is_container(value)) {
        write_elements(json, value);
    } else {
        write_scalar(json, value);
    }
    buffer_append_byte(json, '}');
}

void typed_json_write_item(struct buffer *json, struct value item)
{
    struct reader members = reader_of(item.payload);
    struct value_member member;

    buffer_append_byte(json, '{');
    while (value_next_member(&members, &member.name, &member.value)) {
        json_write_string(json, member.name);
        buffer_append_byte(json, ':');
        write_attribute(json, member.value);
        if (members.rest.size > 0) {
            buffer_append_byte(json, ',');
        }
    }
    buffer_append_byte(json, '}');
}
