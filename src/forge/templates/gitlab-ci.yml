# Cordon for GitLab CI. Nothing is downloaded: the jobs install it from a bundle that lies on the runner.
#
# Copy this file into the project and `include` it in .gitlab-ci.yml. Set these CI/CD variables:
#   CORDON_BUNDLE       The bundle's path on the runner. Leave it unset if `cordon` is installed there.
#   CORDON_PUBLIC_KEY   The one line of the public key that signed it.
#   CORDON_FORGE_TOKEN  A masked access token with the `api` scope. Without it nothing is posted.
#   CORDON_FLAGS        Optional: more flags for the review, such as `--fail-on medium` or, with a token, `--approve`.
#
# The jobs run in merge request pipelines. Where a pipeline must pass before a merge, run the project's own jobs there too.

.cordon:
  stage: test
  needs: []
  before_script:
    - |
      if [ -n "${CORDON_BUNDLE:-}" ]; then
        CORDON_HOME="$(mktemp -d)"
        trap 'rm -rf "$CORDON_HOME"' EXIT
        export CORDON_HOME PATH="$CORDON_HOME/bin:$PATH"
        if command -v minisign > /dev/null; then
          minisign -Vqm "$CORDON_BUNDLE" -P "$CORDON_PUBLIC_KEY"
        fi
        mkdir "$CORDON_HOME/first"
        tar -xf "$CORDON_BUNDLE" -C "$CORDON_HOME/first" bin/cordon
        "$CORDON_HOME/first/bin/cordon" bundle install "$CORDON_BUNDLE" --key "$CORDON_PUBLIC_KEY"
      fi

# Fails on a finding at or above `fail_on` (exit 2), and if some of the change could not be audited (exit 3).
cordon-review:
  extends: .cordon
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  # Two jobs that post at once could both open the same thread.
  resource_group: cordon-$CI_MERGE_REQUEST_IID
  variables:
    GIT_DEPTH: "0"
  script:
    - |
      # shellcheck disable=SC2086 # CORDON_FLAGS is a list.
      if [ -n "${CORDON_FORGE_TOKEN:-}" ]; then
        cordon review --post ${CORDON_FLAGS:-}
      else
        echo "CORDON_FORGE_TOKEN is not set, so nothing is posted."
        cordon review "$CI_MERGE_REQUEST_DIFF_BASE_SHA..${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}" ${CORDON_FLAGS:-}
      fi

# GitLab compares a request's report with its target branch's, so both are of the whole project.
# What could not be audited is an entry of the report.
cordon-code-quality:
  extends: .cordon
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - |
      rm -f gl-code-quality-report.json
      status=0
      cordon audit --no-model --format codequality -o gl-code-quality-report.json || status=$?
      case "$status" in 0 | 2 | 3) ;; *) exit "$status" ;; esac
  artifacts:
    reports:
      codequality: gl-code-quality-report.json
