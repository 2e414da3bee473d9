# Scheduled indexing and evaluation. up.sh and compose.yaml give these variables their defaults.
name: wavdex

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

definitions:
  # A run that is due while the last one goes on is dropped: the next finds what it would have.
  one_at_a_time: &one_at_a_time
    limit: 1
    collision_strategy: CANCEL_NEW

deployments:
  - name: nightly
    description: Index the scenes that are new or changed. Those that are gone stay, unless options has prune.
    entrypoint: wavflows.flows.index_flow
    work_pool: {name: wavdex}
    concurrency_limit: *one_at_a_time
    schedules:
      - cron: "{{ $WAVDEX_INDEX_CRON }}"
    parameters:
      source: "{{ $WAVDEX_SOURCE }}"
      store: "{{ $WAVDEX_STORE }}"
      scheduler: "{{ $WAVDEX_SCHEDULER }}"

  - name: weekly
    description: Score retrieval, with 10,000 tiles as queries if there are more.
    entrypoint: wavflows.flows.evaluate_flow
    work_pool: {name: wavdex}
    concurrency_limit: *one_at_a_time
    schedules:
      - cron: "{{ $WAVDEX_EVALUATE_CRON }}"
    parameters:
      store: "{{ $WAVDEX_STORE }}"
      scheduler: "{{ $WAVDEX_SCHEDULER }}"
      options: {queries: 10000}
