/*
 * Drives a store with random work, beside a plain array that says what it should hold.
 *
 * A commit is one number. It names a key, and deletes it or mixes itself into the key's value, so
 * a commit that is replayed twice, or not at all, shows. Each value has a twin under a bulk key.
 */
#pragma once

#include "support/test_store.h"

enum { MODEL_KEYS = 96, MODEL_ORIGINS = 3, MODEL_COMMITS_MAX = 8192 };

struct model_commit {
    uint64_t number;
    struct dot dot;
    bool ends_turn;
};

struct model {
    struct test_store test;
    struct prng prng;
    struct arena arena;
    struct bytes keys[MODEL_KEYS]; /* in order */
    uint64_t values[MODEL_KEYS];   /* 0 is absent */
    struct model_commit commits[MODEL_COMMITS_MAX];
    size_t commit_count;
    struct vector acknowledged;
    struct vector released;
    uint64_t chains[MODEL_ORIGINS];
    bool trims;
};

/* With tiny limits, and the store closed. */
struct model *model_create(uint64_t seed);
void model_destroy(struct model *model);

/* Opens and replays, then checks that whole turns survived, and all that was acknowledged. */
bool model_open(struct model *model, struct error *error);

/* One turn of the loop: some writes, a flush and some steps of the workers. */
void model_turn(struct model *model);

/* Checks every key, and some random scans. */
void model_check_map(struct model *model);

/* Checks that a random commit can be read back, unless it was released. */
void model_check_journal(struct model *model);
