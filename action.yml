name: MLReproMutate
description: Can this result be trusted, and would your checks notice a changed seed, split, pin or prompt?
branding:
  icon: shield
  color: green

inputs:
  mode:
    description: >-
      `audit` asks whether a result repeats, is honestly measured, is luck, and is checked.
      `run` asks only the last, and can gate on a score.
    default: run
  command:
    description: The experiment's command, or for `run` the checks. It may be left out where the project's configuration names one.
    default: ""
  project:
    description: The project's folder.
    default: .
  min-score:
    description: For `run`. Fail below this score, from 0 to 1.
    default: ""
  baseline:
    description: For `run`. An earlier JSON report. Fail on survivors that did not survive there.
    default: ""
  arguments:
    description: More options, such as `--strict` for `audit`. Quotes group words; nothing is expanded.
    default: ""
  report:
    description: Where to write the JSON report.
    default: mlrepromutate-report.json
  page:
    description: For `audit`. Where to write the page with the evidence.
    default: mlrepromutate-audit.html
  extras:
    description: Extras to install, such as `llm` or `llm,cluster`.
    default: ""

outputs:
  score:
    description: The score of `run` from 0 to 1, or empty where there is none.
    value: ${{ steps.run.outputs.score }}

runs:
  using: composite
  steps:
    # The tool gets a Python of its own, so `python` in the command stays the project's.
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - id: install
      name: Install MLReproMutate
      shell: bash
      env:
        TOOL_PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_EXTRAS: ${{ inputs.extras }}
      run: |
        tool="$RUNNER_TEMP/mlrepromutate-action"
        mkdir -p "$tool/bin"
        echo '#!/usr/bin/env bash' > "$tool/bin/mlrepromutate"

        # In a container or on a self-hosted runner, this Python lies elsewhere than it was built for. It then
        # needs LD_LIBRARY_PATH, which setup-python sets only when it may update the environment.
        if ! "$TOOL_PYTHON" -c '' 2> /dev/null; then
          library="$(dirname "$TOOL_PYTHON")/../lib"
          export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$library"
          # shellcheck disable=SC2016
          printf 'export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}"%q\n' "$library" >> "$tool/bin/mlrepromutate"
        fi

        "$TOOL_PYTHON" -m venv "$tool/venv"
        "$tool/venv/bin/python" -I -m pip install --quiet --disable-pip-version-check \
          "$GITHUB_ACTION_PATH${INPUT_EXTRAS:+[$INPUT_EXTRAS]}"
        printf 'exec %q "$@"\n' "$tool/venv/bin/mlrepromutate" >> "$tool/bin/mlrepromutate"
        chmod +x "$tool/bin/mlrepromutate"
        echo "$tool/bin" >> "$GITHUB_PATH"

    # Inputs reach the script as variables only, so none of them can become part of it.
    - id: run
      name: Run MLReproMutate
      shell: bash
      env:
        TOOL_PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_PROJECT: ${{ inputs.project }}
        INPUT_MIN_SCORE: ${{ inputs.min-score }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_REPORT: ${{ inputs.report }}
        INPUT_PAGE: ${{ inputs.page }}
      run: |
        refuse() { echo "error: $1" >&2; exit 2; }

        case $INPUT_MODE in
          run) options=(--execution-mode in-place) ;;
          audit) options=(--html-out "$INPUT_PAGE") ;;
          *) refuse "the input mode is neither audit nor run" ;;
        esac
        if [[ $INPUT_MODE == audit && -n $INPUT_MIN_SCORE$INPUT_BASELINE ]]; then
          refuse "min-score and baseline are for the mode run; to gate on an audit, add --strict to arguments"
        fi
        if [[ -n $INPUT_BASELINE ]]; then
          mlrepromutate report -- "$INPUT_BASELINE" > /dev/null
          if [[ $INPUT_BASELINE -ef $INPUT_REPORT ]]; then
            refuse "the inputs baseline and report name the same file"
          fi
        fi

        if [[ $INPUT_ARGUMENTS == *[![:space:]]* ]]; then
          xargs printf '%s\n' <<< "$INPUT_ARGUMENTS" > "$RUNNER_TEMP/mlrepromutate-arguments" || exit 2
          while IFS= read -r word; do options+=("$word"); done < "$RUNNER_TEMP/mlrepromutate-arguments"
        fi
        if [[ -n $INPUT_COMMAND ]]; then options+=(--command "$INPUT_COMMAND"); fi
        if [[ -n $INPUT_MIN_SCORE ]]; then options+=(--min-score "$INPUT_MIN_SCORE"); fi

        status=0
        mlrepromutate "$INPUT_MODE" "${options[@]}" --json-out "$INPUT_REPORT" -- "$INPUT_PROJECT" || status=$?
        if [[ $INPUT_MODE == audit || $status -gt 1 ]]; then exit "$status"; fi

        LD_LIBRARY_PATH="$(dirname "$TOOL_PYTHON")/../lib" "$TOOL_PYTHON" -I - "$INPUT_REPORT" >> "$GITHUB_OUTPUT" <<'PYTHON'
        import json, sys
        score = json.load(open(sys.argv[1], "rb"))["summary"]["score"]
        print("score=" if score is None else f"score={score}")
        PYTHON

        if [[ -n $INPUT_BASELINE ]]; then
          mlrepromutate ci --baseline "$INPUT_BASELINE" -- "$INPUT_REPORT" || status=$?
        fi
        exit "$status"
