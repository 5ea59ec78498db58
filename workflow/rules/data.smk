rule download:
    output:
        touch(marker("downloaded", "{dataset}")),
    log:
        log_file("download/{dataset}"),
    benchmark:
        benchmark_file("download/{dataset}")
    priority: BEFORE_RUNS
    localrule: True
    conda:
        ENVIRONMENT
    params:
        detrepro=DETREPRO,
        options=options(),
    shell:
        "{params.detrepro:q} download {wildcards.dataset:q} {params.options:q} &> {log:q}"


rule weights:
    output:
        touch(marker("weights")),
    log:
        log_file("weights"),
    benchmark:
        benchmark_file("weights")
    priority: BEFORE_RUNS
    localrule: True
    conda:
        ENVIRONMENT
    params:
        detrepro=DETREPRO,
        backbones=plan.backbones,
    shell:
        "{params.detrepro:q} weights {params.backbones:q} &> {log:q}"


rule prepare:
    input:
        lambda w: marker("downloaded", w.dataset) if request.downloads(w.dataset) else [],
    output:
        touch(marker("prepared", "{dataset}")),
    log:
        log_file("prepare/{dataset}"),
    benchmark:
        benchmark_file("prepare/{dataset}")
    priority: BEFORE_RUNS
    conda:
        ENVIRONMENT
    threads: 1 if study.scale.generated else 4
    resources:
        mem_mb=12_000,
        runtime=720,
    params:
        detrepro=DETREPRO,
        options=options([f"--data={request.data}"] if request.data else []),
    shell:
        "{params.detrepro:q} prepare {wildcards.dataset:q} {params.options:q}"
        " --workers={threads} &> {log:q}"
