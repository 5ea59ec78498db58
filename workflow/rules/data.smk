rule prepare:
    output:
        layout.dataset("{dataset}").summary,
    threads: 4
    params:
        data=["--data", request.data] if request.data else [],
        # Unused by the command. Snakemake reruns the job when either changes.
        settings=lambda wildcards: study.dataset(wildcards.dataset).digest(),
        files=lambda wildcards: [
            listing_digest(folder) for folder in request.data_folders(wildcards.dataset)
        ],
    shell:
        "{DETREPRO:q} prepare {wildcards.dataset} --scale {request.scale:q} {params.data:q} --workers {threads}"
