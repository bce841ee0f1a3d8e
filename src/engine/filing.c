#include "engine/filing.h"

#include "base/hash.h"
#include "base/memory.h"
#include "engine/state.h"
#include "value/decimal.h"

#include <inttypes.h>

static const char *const REASONS[] = {
    [FILING_OVERWRITTEN] = "overwritten",
    [FILING_TABLE_DROPPED] = "table_dropped",
    [FILING_EXPIRED_EARLY] = "expired_early",
    [FILING_STRANDED] = "stranded",
};

struct item_key filing_key(struct bytes id)
{
    return (struct item_key){.partition = value_of_text("all"), .sort = value_of(VALUE_STRING, id)};
}

static struct value region_of(const struct txn *txn, struct dot dot)
{
    const char *region = txn->engine->options.membership->regions[dot.origin];

    return dot.sequence == 0 ? value_null() : value_of_text(region);
}

static struct value dot_text(struct arena *arena, struct dot dot)
{
    struct buffer text = {.arena = arena};

    buffer_format(&text, "%" PRIu32 ":%" PRIu64, dot.origin, dot.sequence);
    return dot.sequence == 0 ? value_null() : value_of(VALUE_STRING, buffer_bytes(&text));
}

static struct value key_list(struct arena *arena, struct bytes encoded)
{
    struct item_key key = key_read(arena, encoded);

    return key_to_list(arena, &key);
}

/* A commit's stamp and origin are unique; the hash tells apart the entries that it files. */
static struct bytes new_id(struct txn *txn, const struct filing *filing, const struct commit *filer)
{
    struct buffer id = {.arena = &txn->arena};
    uint32_t item = (uint32_t)hash_bytes(filing->key, hash_bytes(filing->table, filing->reason));

    buffer_format(&id, "%016" PRIx64 "%02" PRIx32 "%08" PRIx32, filer->stamp, filer->dot.origin,
                  item);
    return buffer_bytes(&id);
}

/*
 * A write that was displaced unseen is not stable, so its commit is still in the journal. One that
 * is filed for another reason may have been trimmed, and then its entry says less.
 */
static struct commit read_lost_commit(struct txn *txn, struct dot dot)
{
    struct commit commit = {0};
    struct bytes encoded;
    struct error ignored;

    if (!vector_has(txn->commit.deps, dot) ||
        !store_read_commit(txn->engine->store, dot, &encoded, &ignored) ||
        !commit_decode(&txn->arena, encoded, &commit)) {
        return (struct commit){0};
    }
    return commit;
}

static struct value other_items(struct txn *txn, const struct filing *filing,
                                const struct commit *lost)
{
    struct buffer list = {.arena = &txn->arena};

    for (size_t i = 0; i < lost->effect_count; i++) {
        const struct effect *effect = &lost->effects[i];
        const struct table *table =
            effect_is_write(effect) ? catalog_find(&txn->engine->catalog, effect->table) : NULL;

        if (table == NULL || table_is_hidden(table) ||
            (bytes_equal(table->name, filing->table) && bytes_equal(effect->key, filing->key))) {
            continue;
        }

        struct value_member members[] = {
            {BYTES("table"), value_of(VALUE_STRING, table->name)},
            {BYTES("key"), key_list(&txn->arena, effect->key)},
        };

        value_encode(&list, value_build_map(&txn->arena, members, COUNT_OF(members)));
    }
    return value_of(VALUE_LIST, buffer_bytes(&list));
}

struct value filing_entry(struct txn *txn, const struct filing *filing, const struct commit *filer,
                          const struct commit *lost)
{
    struct arena *arena = &txn->arena;
    struct value_member members[] = {
        {BYTES("id"), value_of(VALUE_STRING, new_id(txn, filing, filer))},
        {BYTES("at"), decimal_of_integer(arena, (int64_t)filer->wall_ms)},
        {BYTES("reason"), value_of_text(REASONS[filing->reason])},
        {BYTES("table"), value_of(VALUE_STRING, filing->table)},
        {BYTES("key"), key_list(arena, filing->key)},
        {BYTES("lost"), value_or_null(filing->lost)},
        {BYTES("attributes"), value_or_null(filing->attributes)},
        {BYTES("lost_region"), region_of(txn, filing->lost_dot)},
        {BYTES("lost_dot"), dot_text(arena, filing->lost_dot)},
        {BYTES("lost_request_id"), value_text_or_null(lost->request_id)},
        {BYTES("won_region"), region_of(txn, filing->won_dot)},
        {BYTES("won_dot"), dot_text(arena, filing->won_dot)},
        {BYTES("won_request_id"), value_text_or_null(filing->won_request_id)},
        {BYTES("transaction"), other_items(txn, filing, lost)},
    };

    return value_build_map(arena, members, COUNT_OF(members));
}

struct effect filing_effect(const struct filing *filing)
{
    return (struct effect){
        .kind = EFFECT_FILED,
        .table = filing->table_id,
        .key = filing->key,
        .filed = {filing->won_dot, filing->lost_dot.origin},
    };
}

bool filing_is_forgotten(struct txn *txn, struct value entry)
{
    const struct engine_settings *settings = &txn->engine->options.settings;

    for (size_t i = 0; i < settings->builtin_count; i++) {
        const struct builtin_table *table = settings->builtins[i];

        if (table->forgets_conflict != NULL && table->forgets_conflict(txn, entry)) {
            return true;
        }
    }
    return false;
}

void filing_add(struct txn *txn, const struct filing *filing)
{
    struct commit lost = read_lost_commit(txn, filing->lost_dot);
    struct value entry = filing_entry(txn, filing, &txn->commit, &lost);
    struct item_key key = filing_key(value_member(entry, BYTES("id")).payload);
    struct slot slot = slot_of_new_key(txn, txn_builtin_table(txn, TABLE_CONFLICTS), &key);

    if (!filing_is_forgotten(txn, entry)) {
        slot_put(txn, &slot, entry);
        txn->engine->stats.conflicts_filed++;
    }
}

/* With a discard, replaying the commit after a crash leaves nothing to be filed twice. */
void filing_commit(struct engine *engine, const struct filing *filing)
{
    struct txn *txn = txn_begin(engine, &(struct txn_options){0});
    struct effect effect = filing_effect(filing);

    filing_add(txn, filing);
    txn_add_effect(txn, &effect);
    if (filing->reason == FILING_TABLE_DROPPED) {
        effect.kind = EFFECT_DISCARD;
        txn_add_effect(txn, &effect);
    }
    txn_commit(txn);
    txn_end(txn);
}
