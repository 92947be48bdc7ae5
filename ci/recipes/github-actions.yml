# Gates an echo server in every pull request. Copy this to .github/workflows/, set BASE and HEAD,
# and set the repository variable RINGMARK_GIT to the address that you cloned ringmark from.
name: Speed gate
on: pull_request
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    defaults:
      run:
        # Naming the shell turns on pipefail. Without it, tee would hide a regression.
        shell: bash
    env:
      BASE: exec:node base/echo.js
      HEAD: exec:node head/echo.js
      RINGMARK_GIT: ${{ vars.RINGMARK_GIT }}
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - uses: actions/checkout@v5
        with:
          path: head
      # Build both sides here, if they need it.
      - name: Install ringmark
        run: |
          rustup toolchain install stable --profile minimal
          cargo +stable install --locked --git "$RINGMARK_GIT" ringmark
      - name: Gate
        run: ringmark gate --base "$BASE" --head "$HEAD" --budget 5m --out gate | tee gate.txt
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: speed-gate
          path: |
            gate
            gate.txt
