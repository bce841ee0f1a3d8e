roamkv_layer(handlers
    SOURCES
        dead_letter.c
        delivery.c
        direct.c
        errand.c
        event.c
        feature.c
        filter.c
        follow.c
        handlers.c
        lane.c
        ledger.c
        lineage.c
        manage.c
        parked.c
        position.c
        report.c
        scan.c
        spec.c
        subscription.c
        task.c
        tidy.c
        turn.c
        webhook.c
    LAYERS base value engine cluster
    LIBRARIES PkgConfig::crypto)
add_subdirectory(script)
