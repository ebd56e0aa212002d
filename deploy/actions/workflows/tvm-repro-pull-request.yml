# Optional. Copy this file beside tvm-repro.yml to have every pull request reviewed.
#
# A fork can change the workflow that its pull request runs, so this one does no work. Its end
# starts tvm-repro.yml, which runs as the default branch has it.
name: tvm-repro pull request

on:
  pull_request:
    types: [opened, reopened, synchronize, ready_for_review]

permissions: {}

concurrency:
  group: tvm-repro-pull-request-${{ github.event.number }}
  cancel-in-progress: true

jobs:
  request:
    name: Ask for a review
    if: ${{ !github.event.pull_request.draft }}
    runs-on: ubuntu-24.04
    timeout-minutes: 2
    steps:
      - run: echo "The tvm-repro workflow reviews this commit next."
