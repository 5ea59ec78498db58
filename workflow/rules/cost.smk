# One process serves all models, since importing torch takes longer than counting one.
cost_settings = [paper_size.cost_digest(name) for name in selected]


rule count:
    output:
        [layout.counts(name) for name in selected],
    params:
        settings=cost_settings,
    shell:
        "{DETREPRO:q} count {selected} --scale {request.scale:q}"


rule time:
    """It claims every core, so that no other job runs beside it."""
    output:
        [layout.latency(name) for name in selected],
    threads: workflow.cores
    params:
        settings=cost_settings,
    shell:
        "{DETREPRO:q} time {selected} --scale {request.scale:q}"
