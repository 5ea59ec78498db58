# Nothing is shrunk: the experiments run as the paper files state them.
summary: The papers' own models, image sizes and schedules.
seeds: 3
threads: null
cpu_timing: {warmup: 2, passes: 10}
