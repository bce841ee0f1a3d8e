#include "api/rest/lookahead.h"

#include "base/memory.h"
#include "cluster/cluster.h"

static void prefetch_items(struct engine *engine, const struct lookahead *lookahead)
{
    struct item_address items[COUNT_OF(lookahead->held)];
    size_t count = 0;

    for (size_t i = 0; i < lookahead->count; i++) {
        if (lookahead->held[i]->route->foresee != NULL) {
            items[count++] = lookahead->held[i]->route->foresee(lookahead->held[i]);
        }
    }
    engine_prefetch(engine, items, count);
}

/* For each run of several requests of one route. */
static void prefetch_by_routes(struct engine *engine, const struct lookahead *lookahead)
{
    for (size_t start = 0, end = 0; start < lookahead->count; start = end) {
        const struct route *route = lookahead->held[start]->route;

        while (end < lookahead->count && lookahead->held[end]->route == route) {
            end++;
        }
        if (route->prefetch != NULL && end - start > 1) {
            struct txn *txn = txn_begin(engine, &(struct txn_options){0});

            route->prefetch(txn, lookahead->held + start, end - start);
            txn_end(txn);
        }
    }
}

static void prefetch(const struct lookahead *lookahead)
{
    struct engine *engine = cluster_engine(lookahead->held[0]->node->cluster);

    if (engine != NULL) {
        prefetch_items(engine, lookahead);
        prefetch_by_routes(engine, lookahead);
    }
}

void lookahead_flush(struct lookahead *lookahead)
{
    if (lookahead->count > 1) {
        prefetch(lookahead);
    }
    for (size_t i = 0; i < lookahead->count; i++) {
        lookahead->serve(lookahead->held[i]);
    }
    lookahead->count = 0;
}

void lookahead_take(struct lookahead *lookahead, struct rest_request *request)
{
    if (request->route->foresee == NULL && request->route->prefetch == NULL) {
        lookahead_flush(lookahead);
        lookahead->serve(request);
        return;
    }

    lookahead->held[lookahead->count++] = request;
    if (lookahead->count == COUNT_OF(lookahead->held)) {
        lookahead_flush(lookahead);
    }
}
