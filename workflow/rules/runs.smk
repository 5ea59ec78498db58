rule train:
    input:
        prepared_data,
        imagenet_weights,
    output:
        touch(marker("trained", "{experiment}", "{seed}")),
    log:
        log_file("train/{experiment}/seed-{seed}"),
    benchmark:
        benchmark_file("train/{experiment}/seed-{seed}")
    priority: priority_of_a_run
    conda:
        ENVIRONMENT
    threads: threads_of_a_run
    resources:
        gpu=settings.gpus if plan.uses_gpu else 0,
        mem_mb=settings.gpus * (32_000 if study.scale.needs_gpu else 8_000),
        nodes=1,
        runtime=720,
    params:
        detrepro=DETREPRO,
        options=options(HOW),
        allocator=ALLOCATOR,
    shell:
        "{params.allocator} {params.detrepro:q} train {wildcards.experiment:q} {params.options:q}"
        " --seed={wildcards.seed} &> {log:q}"


rule evaluate:
    input:
        detections,
    output:
        touch(marker("scored", "{experiment}", "{seed}")),
    log:
        log_file("evaluate/{experiment}/seed-{seed}"),
    benchmark:
        benchmark_file("evaluate/{experiment}/seed-{seed}")
    priority: BEFORE_RUNS
    conda:
        ENVIRONMENT
    resources:
        mem_mb=8_000,
        runtime=30,
    params:
        detrepro=DETREPRO,
        options=options(),
    shell:
        "{params.detrepro:q} evaluate {wildcards.experiment:q} {params.options:q}"
        " --seed={wildcards.seed} &> {log:q}"


rule draw:
    input:
        lambda w: [marker("scored", name, 0) for name in request.headlines[w.paper]],
    output:
        touch(marker("drawn", "{paper}")),
    log:
        log_file("draw/{paper}"),
    benchmark:
        benchmark_file("draw/{paper}")
    priority: BEFORE_RUNS
    conda:
        ENVIRONMENT
    resources:
        mem_mb=8_000,
        runtime=30,
    params:
        detrepro=DETREPRO,
        options=options(),
    shell:
        "{params.detrepro:q} draw {params.options:q} -- {wildcards.paper:q} &> {log:q}"
