include(embed.cmake)

roamkv_layer(api
    SOURCES
        keys.c
        metrics.c
        peer/peer.c
        peer/proof.c
        rest/access.c
        rest/area.c
        rest/audit_routes.c
        rest/backup_routes.c
        rest/board_routes.c
        rest/conflict_routes.c
        rest/console_routes.c
        rest/dev_routes.c
        rest/digest_routes.c
        rest/event_stream.c
        rest/event_log_routes.c
        rest/friend_routes.c
        rest/guard.c
        rest/handler_routes.c
        rest/headers.c
        rest/item_routes.c
        rest/job_routes.c
        rest/kv_batch_routes.c
        rest/kv_routes.c
        rest/lock_routes.c
        rest/lookahead.c
        rest/maintenance.c
        rest/monitoring_routes.c
        rest/notification_routes.c
        rest/operation_routes.c
        rest/parameter.c
        rest/percent.c
        rest/procedure_route.c
        rest/query_routes.c
        rest/region_routes.c
        rest/replay.c
        rest/reply.c
        rest/request.c
        rest/rest.c
        rest/rights_routes.c
        rest/router.c
        rest/routes.c
        rest/script_routes.c
        rest/save_routes.c
        rest/session_routes.c
        rest/settings_routes.c
        rest/single.c
        rest/status_routes.c
        rest/stream_routes.c
        rest/table_routes.c
        rest/wait.c
        rest/writer.c
    LAYERS cluster game net
    LIBRARIES PkgConfig::crypto)

roamkv_embed(roamkv_api OPENAPI_FILES ${CMAKE_CURRENT_SOURCE_DIR}/rest openapi.json)

add_subdirectory(console)
add_subdirectory(dynamodb)
