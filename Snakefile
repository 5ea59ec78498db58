# snakemake --cores all report [--config scale=demo|sample|paper data=DIR seeds=N only=NAME,NAME]
# docs/running.md lists every key.

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/runs.smk"
include: "workflow/rules/cost.smk"


rule report:
    """The rule has no output of its own, so the page is rendered afresh on every call."""
    default_target: True
    input:
        [
            marker("scored", name, seed)
            for name in request.runnable
            for seed in request.seeds_of(name)
        ],
        [marker("drawn", paper) for paper in request.headlines],
        [marker("counted"), marker("timed")] if request.models else [],
    log:
        log_file("report"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        detrepro=DETREPRO,
        options=options(),
    shell:
        "{params.detrepro:q} report {params.options:q} &> {log:q}"


rule fetch:
    """Everything that needs a network, for clusters whose compute nodes have none."""
    input:
        [marker("downloaded", name) for name in request.datasets if request.downloads(name)],
        marker("weights"),
    localrule: True


onstart:
    if not markers_lock:
        sys.exit(f"error: another workflow is running in {study.layout.folder}")
    if workflow.local_exec:
        # It only protects a cluster's queue, and its timers delay the exit. No flag turns it off.
        workflow.scheduler.job_rate_limiter = None
    if is_planned("report"):
        with one_line_errors():
            plan.refuse_if_unsafe(locally=workflow.local_exec)
        for doubt in plan.doubts():
            logger.warning(f"warning: {doubt}")


onsuccess:
    if is_planned("report"):
        logger.info(closing_words())


onerror:
    # Whatever did finish is still worth reading.
    page = shell("{DETREPRO:q} report {STUDY:q}", read=True).strip()
    logger.info(f"\nNot every job finished. The report of those that did is at {page}")
