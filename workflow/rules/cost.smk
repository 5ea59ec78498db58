# One process serves all models, since importing torch takes longer than counting one.
# The figures are not declared, so that Snakemake never deletes ones that still hold.
cost_settings = [paper_size.cost_digest(name) for name in selected]


rule count:
    output:
        touch(layout.folder / ".counted"),
    params:
        settings=cost_settings,
    shell:
        "{DETREPRO:q} count {selected} --scale {request.scale:q}"


rule time:
    """It claims every core, so that no other job runs beside it."""
    output:
        touch(layout.folder / ".timed"),
    threads: workflow.cores
    params:
        settings=cost_settings,
    shell:
        "{DETREPRO:q} time {selected} --scale {request.scale:q}"
