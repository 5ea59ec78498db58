# One process serves all models, since importing torch takes longer than counting one.


rule count:
    output:
        touch(marker("counted")),
    log:
        log_file("count"),
    benchmark:
        benchmark_file("count")
    priority: BEFORE_RUNS
    conda:
        ENVIRONMENT
    resources:
        mem_mb=8_000,
        runtime=30,
    params:
        detrepro=DETREPRO,
        options=options(),
        models=request.models,
        allocator=ALLOCATOR,
    shell:
        "{params.allocator} {params.detrepro:q} count {params.models:q} {params.options:q}"
        " &> {log:q}"


# No benchmark: sampling the memory of the process would disturb its timings.
rule time:
    """It has a GPU to itself. On one machine it also claims every core, so nothing runs beside it."""
    output:
        touch(marker("timed")),
    log:
        log_file("time"),
    conda:
        ENVIRONMENT
    threads: lambda _: workflow.cores if workflow.local_exec else 4
    resources:
        gpu=int(plan.uses_gpu),
        mem_mb=8_000,
        runtime=60,
    params:
        detrepro=DETREPRO,
        options=lambda _: [*STUDY, f"--device={timing_device()}"],
        models=request.models,
        allocator=ALLOCATOR,
    shell:
        "{params.allocator} {params.detrepro:q} time {params.models:q} {params.options:q}"
        " &> {log:q}"
