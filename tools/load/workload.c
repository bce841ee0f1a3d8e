#include "load/workload.h"

#include "base/base64.h"
#include "base/memory.h"
#include "load/boards.h"
#include "load/form.h"
#include "load/game.h"
#include "load/items.h"

/*
 * The least that gives Valkey a conditional write with a change record: three commands, with
 * the record's id as the etag. An expected etag of "*" matches anything, and "" an absent key.
 */
static const char compare_and_set_script[] =
    "if ARGV[1] ~= '*' and ARGV[1] ~= (redis.call('HGET', KEYS[1], 'etag') or '') then\n"
    "  return redis.status_reply('STALE')\n"
    "end\n"
    "local etag = redis.call('XADD', KEYS[2], 'MAXLEN', '~', '100000', '*',\n"
    "                        'key', KEYS[1], 'value', ARGV[2])\n"
    "redis.call('HSET', KEYS[1], 'etag', etag, 'value', ARGV[2])\n"
    "return etag\n";

static struct bytes key_of(const struct operation *operation)
{
    return bytes_of(operation->key_name, KEYS_NAME_BYTES);
}

static void append_drawn_key(struct buffer *body, const struct call_sources *sources)
{
    keys_name(keys_at(sources->keys, keys_draw(sources->keys)), buffer_push(body, KEYS_NAME_BYTES));
}

void call_append_key(struct buffer *json, const struct call_sources *sources)
{
    buffer_append_byte(json, '"');
    append_drawn_key(json, sources);
    buffer_append_byte(json, '"');
}

void call_fill(struct operation *operation, const struct call_sources *sources)
{
    const struct call *call = operation->call;

    operation->path.size = 0;
    operation->value.size = 0;
    form_fill(&operation->path, call->path, operation, sources);
    if (call->compose != NULL) {
        call->compose(operation, sources);
    } else if (call->body != NULL) {
        form_fill(&operation->value, call->body, operation, sources);
    }
}

static void compose_gets(struct operation *operation, const struct call_sources *sources)
{
    struct buffer *json = &operation->value;

    for (size_t i = 0; i < CALL_BATCH_SIZE; i++) {
        buffer_append_text(json, i == 0 ? "{\"operations\":[" : "},");
        buffer_append_text(json, "{\"op\":\"get\",\"table\":\"kv\",\"key\":");
        call_append_key(json, sources);
    }
    buffer_append_text(json, "}]}");
}

static void compose_puts(struct operation *operation, const struct call_sources *sources)
{
    struct buffer *json = &operation->value;
    struct buffer value = {0};

    for (size_t i = 0; i < CALL_BATCH_SIZE; i++) {
        buffer_append_text(json, i == 0 ? "{\"operations\":[" : ",");
        buffer_append_text(json, "{\"op\":\"put\",\"table\":\"kv\",\"item\":{\"key\":");
        call_append_key(json, sources);
        buffer_append_text(json, ",\"value\":{\"$binary\":\"");
        value.size = 0;
        values_next(sources->values, buffer_push(&value, sources->value_bytes));
        base64_encode(json, buffer_bytes(&value), BASE64_STANDARD);
        buffer_append_text(json, "\"}}}");
    }
    buffer_append_text(json, "]}");
    buffer_free(&value);
}

/* Of /v1/batch/kv, up to the value's bytes. */
static void begin_binary(struct buffer *body, uint8_t verb, size_t value_bytes,
                         const struct call_sources *sources)
{
    buffer_append_byte(body, verb);
    buffer_append_u32(body, KEYS_NAME_BYTES);
    append_drawn_key(body, sources);
    buffer_append_u32(body, 0);
    buffer_append_u32(body, 0);
    buffer_append_u32(body, (uint32_t)value_bytes);
}

static void compose_binary_gets(struct operation *operation, const struct call_sources *sources)
{
    for (size_t i = 0; i < CALL_BATCH_SIZE; i++) {
        begin_binary(&operation->value, 'G', 0, sources);
    }
}

static void compose_binary_puts(struct operation *operation, const struct call_sources *sources)
{
    for (size_t i = 0; i < CALL_BATCH_SIZE; i++) {
        begin_binary(&operation->value, 'P', sources->value_bytes, sources);
        values_next(sources->values, buffer_push(&operation->value, sources->value_bytes));
    }
}

static struct call_header condition_header(const struct operation *operation)
{
    if (operation->condition.size == 0) {
        return (struct call_header){BYTES("if-none-match"), BYTES("*")};
    }
    return (struct call_header){BYTES("if-match"), etag_bytes(&operation->condition)};
}

static struct call_header everywhere_header(const struct operation *operation)
{
    (void)operation;
    return (struct call_header){BYTES("roam-durability"), BYTES("all")};
}

static struct call_command get_command(const struct operation *operation,
                                       const struct call_context *context)
{
    (void)context;
    return (struct call_command){{BYTES("GET"), key_of(operation)}};
}

static struct call_command set_command(const struct operation *operation,
                                       const struct call_context *context)
{
    (void)context;
    return (struct call_command){
        {BYTES("SET"), key_of(operation), buffer_bytes(&operation->value)}};
}

static struct call_command script_command(const struct operation *operation,
                                          const struct call_context *context, struct bytes etag)
{
    return (struct call_command){{BYTES("EVALSHA"), context->script_hash, BYTES("2"),
                                  key_of(operation), BYTES("changes"), etag,
                                  buffer_bytes(&operation->value)}};
}

static struct call_command start_chain_command(const struct operation *operation,
                                               const struct call_context *context)
{
    return script_command(operation, context, BYTES("*"));
}

static struct call_command compare_and_set_command(const struct operation *operation,
                                                   const struct call_context *context)
{
    return script_command(operation, context, etag_bytes(&operation->condition));
}

static struct call_command get_etag_command(const struct operation *operation,
                                            const struct call_context *context)
{
    (void)context;
    return (struct call_command){{BYTES("HGET"), key_of(operation), BYTES("etag")}};
}

static struct call_command wait_command(const struct operation *operation,
                                        const struct call_context *context)
{
    (void)operation;
    return (struct call_command){{BYTES("WAIT"), context->replicas, BYTES("0")}};
}

static const struct call get = {
    .method = "GET",
    .path = "/v1/kv/%P",
    .command = get_command,
    .expects_value = true,
};

static const struct call put = {
    .method = "PUT",
    .path = "/v1/kv/%P",
    .command = set_command,
    .body = "%S",
};

static const struct call get_many = {
    .method = "POST",
    .path = "/v1/batch",
    .compose = compose_gets,
    .batch_size = CALL_BATCH_SIZE,
    .lists_values = true,
};

static const struct call put_many = {
    .method = "POST",
    .path = "/v1/batch",
    .compose = compose_puts,
    .batch_size = CALL_BATCH_SIZE,
};

static const struct call get_many_in_binary = {
    .method = "POST",
    .path = "/v1/batch/kv",
    .compose = compose_binary_gets,
    .batch_size = CALL_BATCH_SIZE,
    .lists_values = true,
};

static const struct call put_many_in_binary = {
    .method = "POST",
    .path = "/v1/batch/kv",
    .compose = compose_binary_puts,
    .batch_size = CALL_BATCH_SIZE,
};

static const struct call start_chain = {
    .method = "PUT",
    .path = "/v1/kv/%P",
    .command = start_chain_command,
    .body = "%S",
};

static const struct call compare_and_set = {
    .method = "PUT",
    .path = "/v1/kv/%P",
    .header = condition_header,
    .command = compare_and_set_command,
    .body = "%S",
};

static const struct call get_etag = {
    .method = "GET",
    .path = "/v1/kv/%P",
    .command = get_etag_command,
};

const struct call workload_barrier = {
    .method = "PUT",
    .path = "/v1/kv/barrier-%P",
    .header = everywhere_header,
    .command = wait_command,
    .body = "%S",
};

const struct workload workloads[] = {
    {
        .name = "conditional-write",
        .summary = "PUT with the key's last etag; Lua compare-and-set with XADD; Txn",
        .preload = &start_chain,
        .measured = &compare_and_set,
        .refresh = &get_etag,
        .script = compare_and_set_script,
    },
    {.name = "write", .summary = "PUT; SET", .preload = &put, .measured = &put},
    {.name = "read", .summary = "GET; GET", .preload = &put, .measured = &get},
    {"write-batch", "POST 100 puts; RoamKV only", .preload = &put, .measured = &put_many_in_binary},
    {"read-batch", "POST 100 gets; RoamKV only", .preload = &put, .measured = &get_many_in_binary},
    {"write-json", "POST 100 puts as JSON; RoamKV only", .preload = &put, .measured = &put_many},
    {"read-json", "POST 100 gets as JSON; RoamKV only", .preload = &put, .measured = &get_many},
    {"score", "POST a score; ZADD", &boards_create, &boards_submit, .measured = &boards_submit},
    {"score-batch", "POST 100 scores; RoamKV only", &boards_create, &boards_submit,
     .measured = &boards_submit_many},
    {"rank", "GET a rank; ZREVRANK", &boards_create, &boards_submit, .measured = &boards_rank},
    {"rank-batch", "POST for 100 ranks; RoamKV only", &boards_create, &boards_submit,
     .measured = &boards_rank_many},
    {"item-put", "PUT a table's item; RoamKV only", &items_create, &items_put,
     .measured = &items_put},
    {"item-get", "GET a table's item; RoamKV only", &items_create, &items_put,
     .measured = &items_get},
    {"item-query", "POST a query for 10 items; RoamKV only", &items_create, &items_put,
     .measured = &items_query},
    {"dynamodb-put", "PutItem over http1://; RoamKV only", &items_create, &items_put,
     .measured = &items_dynamodb_put},
    {"dynamodb-get", "GetItem over http1://; RoamKV only", &items_create, &items_put,
     .measured = &items_dynamodb_get},
    {"dynamodb-query", "Query for 10 items over http1://; RoamKV only", &items_create, &items_put,
     .measured = &items_dynamodb_query},
    {"game", "saves, friends, sessions, scores and events; RoamKV only", &boards_create,
     .mix = game_mix},
};

const size_t workload_count = COUNT_OF(workloads);
