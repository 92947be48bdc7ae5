# Gates an echo server in every pull request, from forks too. Copy this to .github/workflows/.
# In place of OWNER and COMMIT, write whose copy of ringmark you use, and which commit of it.
name: Speed gate
on: pull_request
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/ringmark@COMMIT
        with:
          build: npm ci
          head: node echo.js
