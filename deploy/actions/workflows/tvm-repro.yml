# tvm-repro, with no server. Copy this file to .github/workflows/ on the default branch.
# The manual is docs/actions.md in the repository of tvm-repro.
name: tvm-repro

# `workflow_run` is safe here: nothing of a pull request is checked out, its code runs only in the
# sandbox of a job that cannot write, and the job that can write treats the result as hostile.
on: # zizmor: ignore[dangerous-triggers]
  issues:
    types: [opened, edited, reopened]
  issue_comment:
    types: [created, edited, deleted]
  workflow_run:
    # To review with the wheels that your CI builds, put the name of that workflow here instead.
    workflows: [tvm-repro pull request]
    types: [completed]
  schedule:
    - cron: "23 4 * * *"
  workflow_dispatch:

env:
  # Where the bot's code comes from. These two are right in a copy of tvm-repro. Anywhere else,
  # write the owner/name of the repository of tvm-repro and the full hash of one of its commits.
  BOT_REPOSITORY: ${{ github.repository }}
  BOT_COMMIT: ${{ github.sha }}
  # Settings go here, so that every job has the same ones.
  TVM_REPRO_CACHE_MB: "8000"
  # TVM_REPRO_LABELS: "true"
  # TVM_REPRO_REPOSITORIES: apache/tvm # Answers that repository's issues in this one's tracker.

permissions: {}

concurrency:
  group: tvm-repro-${{ github.event.issue.number || github.event.workflow_run.head_sha || 'schedule' }}
  queue: max

jobs:
  run:
    name: Run it in the sandbox
    if: >-
      (github.event_name != 'issue_comment' && github.event_name != 'workflow_run')
      || (github.event.workflow_run.event == 'pull_request'
      && (github.event.workflow_run.conclusion == 'success'
      || github.event.workflow_run.conclusion == 'failure'))
      || (github.event.comment.user.type == 'User'
      && (contains(github.event.comment.body, '/repro')
      || contains(github.event.comment.body, '/bisect')
      || contains(github.event.comment.body, '/minimize')
      || (github.event.comment.user.login == github.event.issue.user.login
      && !github.event.issue.pull_request && github.event.issue.state == 'open')))
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    cache-mode: read
    permissions:
      actions: read # for the wheels that CI has built
      contents: read
      issues: read # for the report and its thread
      pull-requests: read # for the commit to review
    steps:
      - &check-out
        name: Check out the bot
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ env.BOT_REPOSITORY }}
          ref: ${{ env.BOT_COMMIT }}
          path: tvm-repro
          persist-credentials: false
      - &install
        name: Install the bot
        run: |
          test -d tvm-repro/deploy/actions || { echo "::error::Set BOT_REPOSITORY and BOT_COMMIT in this workflow."; exit 1; }
          sh tvm-repro/deploy/actions/install.sh
      - name: Enable the sandbox
        run: sh tvm-repro/deploy/actions/enable-sandbox.sh
      - name: Restore TVM's releases
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ~/.cache/tvm-repro
          key: tvm-repro-newest
          restore-keys: tvm-repro-
      - name: Do the work
        timeout-minutes: 60 # less than the job's, so that what was found is still uploaded
        run: tvm-repro action run --out "$RUNNER_TEMP/result"
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - name: Upload the result
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: tvm-repro
          path: ${{ runner.temp }}/result
          if-no-files-found: ignore
          overwrite: true

  post:
    name: Post the comment
    needs: run
    if: ${{ !cancelled() && needs.run.result != 'skipped' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    cache-mode: none
    # One at a time, so that a scheduled run and a command never edit the same comment at once.
    concurrency:
      group: tvm-repro-post
      queue: max
    permissions:
      contents: read
      issues: write # for the comment, replies, reactions and labels
      pull-requests: write # for the same on a pull request
    steps:
      - *check-out
      - *install
      - name: Download the result
        continue-on-error: true # A command is answered even if its run left nothing.
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: tvm-repro
          path: ${{ runner.temp }}/result
      - name: Post
        run: tvm-repro action post "$RUNNER_TEMP/result"
        env:
          GITHUB_TOKEN: ${{ github.token }}

  # The only job that writes the cache. It reads no issue and runs no reporter's code.
  cache:
    name: Cache TVM's releases
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - *check-out
      - *install
      - name: Name the cache after this week and the releases
        id: name
        shell: bash
        run: |
          releases=$(tvm-repro versions | sha256sum | cut -c1-12)
          echo "key=tvm-repro-$(date +%G-%V)-$releases" >> "$GITHUB_OUTPUT"
      - name: Look for it
        id: lookup
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ~/.cache/tvm-repro
          key: ${{ steps.name.outputs.key }}
          lookup-only: true
      - name: Install the releases and clone TVM
        if: steps.lookup.outputs.cache-hit != 'true'
        run: tvm-repro action prepare
      - name: Save it
        if: steps.lookup.outputs.cache-hit != 'true'
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ~/.cache/tvm-repro
          key: ${{ steps.name.outputs.key }}
