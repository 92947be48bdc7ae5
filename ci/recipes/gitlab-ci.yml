# Gates an echo server in every merge request. Copy this into .gitlab-ci.yml, set BASE and HEAD,
# and set the CI/CD variable RINGMARK_GIT to the address that you cloned ringmark from.
speed-gate:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    BASE: exec:python3 base/echo.py
    HEAD: exec:python3 echo.py
  script:
    - cargo install --locked --git "$RINGMARK_GIT" ringmark
    - mkdir base && git archive "$CI_MERGE_REQUEST_DIFF_BASE_SHA" | tar -x -C base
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
