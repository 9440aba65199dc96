# Cordon for GitHub Actions. It uses no action and downloads nothing: it installs a bundle that lies on the runner.
#
# Copy this file to .github/workflows/cordon.yml on the default branch. Set these variables:
#   CORDON_BUNDLE      The bundle's path on the runner. Leave it unset if `cordon` is installed there.
#   CORDON_PUBLIC_KEY  The one line of the public key that signed it.
#   CORDON_CA_FILE     Optional: your CA's certificate, if the runner's system does not trust it.
#   CORDON_FLAGS       Optional: more flags for the review, such as `--approve`.
# It posts with the job's own token, or with the secret CORDON_FORGE_TOKEN if that is set.
name: Cordon

# With this event a request cannot change its own review, and one from a fork gets comments too.
# It is safe only while no step checks out or runs the request's code, so add none, and never pass `--trust-tree`.
on:
  pull_request_target:
    types: [opened, reopened, synchronize, ready_for_review, edited]

permissions:
  # GitHub lets only `write` resolve threads. With `read`, a fixed finding's comment says so, and a person resolves it.
  contents: read
  pull-requests: write

# Two jobs that post at once could both open the same thread.
concurrency:
  group: cordon-${{ github.event.pull_request.number }}

jobs:
  review:
    if: github.event.pull_request.state == 'open'
    runs-on: [self-hosted, linux]
    defaults:
      run:
        shell: bash
    steps:
      - name: Install from the bundle
        env:
          CORDON_BUNDLE: ${{ vars.CORDON_BUNDLE }}
          CORDON_PUBLIC_KEY: ${{ vars.CORDON_PUBLIC_KEY }}
        run: |
          if [ -n "$CORDON_BUNDLE" ]; then
            export CORDON_HOME="$RUNNER_TEMP/cordon"
            if command -v minisign > /dev/null; then
              minisign -Vqm "$CORDON_BUNDLE" -P "$CORDON_PUBLIC_KEY"
            fi
            tar -xf "$CORDON_BUNDLE" -C "$RUNNER_TEMP" bin/cordon
            "$RUNNER_TEMP/bin/cordon" bundle install "$CORDON_BUNDLE" --key "$CORDON_PUBLIC_KEY"
            echo "CORDON_HOME=$CORDON_HOME" >> "$GITHUB_ENV"
            echo "$CORDON_HOME/bin" >> "$GITHUB_PATH"
          fi

      # Cordon asks the API for each file that it does not find here, which is slower.
      - name: Fetch the target branch
        continue-on-error: true
        env:
          TOKEN: ${{ github.token }}
          CA_FILE: ${{ vars.CORDON_CA_FILE }}
        run: |
          git init --quiet "$RUNNER_TEMP/project"
          cd "$RUNNER_TEMP/project"
          [ -z "$CA_FILE" ] || export GIT_SSL_CAINFO="$CA_FILE"
          GIT_CONFIG_VALUE_0="Authorization: Basic $(printf 'x-access-token:%s' "$TOKEN" | base64 -w 0)"
          export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=http.extraHeader GIT_CONFIG_VALUE_0
          git fetch --quiet --depth 1 "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "refs/heads/$GITHUB_BASE_REF"

      # Fails on a finding at or above `fail_on` (exit 2), and if some of the change could not be audited (exit 3).
      - name: Review
        env:
          CORDON_FORGE_TOKEN: ${{ secrets.CORDON_FORGE_TOKEN || github.token }}
          CORDON_FORGE_CA_FILE: ${{ vars.CORDON_CA_FILE }}
          CORDON_FLAGS: ${{ vars.CORDON_FLAGS }}
        run: |
          mkdir -p "$RUNNER_TEMP/project"
          cd "$RUNNER_TEMP/project"
          read -ra flags <<< "$CORDON_FLAGS"
          # The log holds lines of the request's code, which must not act as commands to the runner.
          echo "::stop-commands::$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')"
          cordon review --post "${flags[@]}"
