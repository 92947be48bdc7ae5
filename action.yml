name: ringmark speed gate
description: Fails a pull request that makes your server slower.
inputs:
  head:
    description: The command that starts your server, run in the checkout.
    required: true
  base:
    description: The command that starts it in a checkout of the base. By default it is the same.
    default: ""
  build:
    description: A bash script that is run first, in each of the two checkouts.
    default: ""
  options:
    description: More options for `ringmark gate`, such as `-w serve:conns=300`.
    default: ""
  budget:
    description: The longest that measuring may take.
    default: 5m
  against:
    description: The base's commit, branch or tag. By default it is the merge commit's first parent.
    default: ""
  artifact:
    description: The name under which the report and the result are uploaded. Empty uploads nothing.
    default: speed-gate
outputs:
  verdict:
    description: One of pass, regression, inconclusive and error.
    value: ${{ steps.gate.outputs.verdict }}
  folder:
    description: The folder that holds report.html and result.json.
    value: ${{ steps.gate.outputs.folder }}
runs:
  using: composite
  steps:
    - id: gate
      shell: bash
      # Inputs travel in the environment. Expanded into `run`, they would be shell text.
      env:
        INPUT_HEAD: ${{ inputs.head }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_AGAINST: ${{ inputs.against }}
      run: bash "$GITHUB_ACTION_PATH/ci/action/gate.sh"
    - if: ${{ !cancelled() && inputs.artifact != '' && steps.gate.outputs.folder != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.gate.outputs.folder }}
        if-no-files-found: ignore
