# snakemake --cores all report [--config scale=demo|sample|paper data=DIR seeds=N only=NAME,NAME]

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
            layout.run(experiment.name, seed).scores
            for experiment in request.with_data
            for seed in request.seeds
        ],
        rules.count.output,
        rules.time.output,
    shell:
        "{RENDER:q}"


onsuccess:
    print(closing_words())


onerror:
    # Whatever did finish is still worth reading.
    shell("{RENDER:q}")
