# Gates an echo server in every merge request. Copy this into .gitlab-ci.yml, and set the variables.
# They stand here and not in the project's settings, which a pipeline in a fork does not get.
speed-gate:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    RINGMARK_GIT: https://example.com/OWNER/ringmark.git
    BASE: exec:python3 base/echo.py
    HEAD: exec:python3 echo.py
  script:
    - cargo install --locked --git "$RINGMARK_GIT" ringmark
    # The first is set where the pipeline runs on a merge commit, and is that commit's first parent.
    - git worktree add --force --detach base "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
    # Build both sides here, if they need it.
    - ringmark gate --base "$BASE" --head "$HEAD" --budget 5m --out gate
  after_script:
    - ringmark report gate --format junit --out gate/junit.xml
  artifacts:
    when: always
    paths:
      - gate
    reports:
      junit: gate/junit.xml
