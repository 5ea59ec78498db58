run_files = layout.run("{experiment}", "{seed}")
RUN_ARGUMENTS = "{wildcards.experiment} --scale {request.scale:q} --seed {wildcards.seed}"
# Otherwise glibc hands large tensors back to the kernel after every step, and faults them in again.
KEEP_MEMORY = f"MALLOC_MMAP_THRESHOLD_={2**30} MALLOC_TRIM_THRESHOLD_={2**32}"


rule train:
    input:
        lambda wildcards: layout.dataset(study.experiment(wildcards.experiment).data).summary,
    output:
        touch(run_files.trained),
    threads: study.scale.threads or workflow.cores
    params:
        settings=lambda wildcards: value_digest(
            study.experiment(wildcards.experiment).training_settings()
        ),
        # Only the demo is cheap enough to follow every change of the code.
        code=training_code_digest() if study.scale.generated else None,
    shell:
        "{KEEP_MEMORY} {DETREPRO:q} train " + RUN_ARGUMENTS


rule detect:
    input:
        run_files.trained,
    output:
        run_files.detections,
        run_files.detecting,
    priority: 1
    threads: study.scale.threads or workflow.cores
    params:
        settings=lambda wildcards: study.experiment(wildcards.experiment).inference.digest(),
    shell:
        "{DETREPRO:q} detect " + RUN_ARGUMENTS


rule evaluate:
    input:
        rules.detect.output,
    output:
        run_files.scores,
    priority: 1
    shell:
        "{DETREPRO:q} evaluate " + RUN_ARGUMENTS
