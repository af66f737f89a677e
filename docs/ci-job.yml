# A GitHub Actions job that fails when a change makes a recommender less accurate, or its bubble worse.
name: filter-bubble
on:
  pull_request:
  push:
    branches: [main]  # A pull request can read the main branch's cache, but not another's.
permissions:
  contents: read
env:
  # Fill these in. They stand here because a pull request from a fork gets no variables or secrets.
  SURPRISE_CLI_URL: https://example.org/you/surprise-cli.git
  SURPRISE_CLI_COMMIT: put-the-full-hash-of-a-commit-here
jobs:
  audit:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - name: Install one commit, with the libraries that it was tested with
        run: |
          git clone --quiet "$SURPRISE_CLI_URL" "$RUNNER_TEMP/source"
          git -C "$RUNNER_TEMP/source" checkout --quiet "$SURPRISE_CLI_COMMIT"
          python -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install --constraint "$RUNNER_TEMP/source/constraints.txt" "$RUNNER_TEMP/source"
          ln -s "$RUNNER_TEMP/venv/bin/surprise-cli" "$RUNNER_TEMP/surprise-cli"
          echo "$RUNNER_TEMP" >> "$GITHUB_PATH"
          echo "NUMBA_CACHE_DIR=$RUNNER_TEMP/kernels" >> "$GITHUB_ENV"
          echo "CPU=$(grep -m1 '^flags' /proc/cpuinfo | sha256sum | cut -c1-16)" >> "$GITHUB_ENV"
      - name: Keep the compiled kernels, which suit one kind of processor
        uses: actions/cache@v6
        with:
          path: ${{ runner.temp }}/kernels
          key: surprise-cli-${{ env.SURPRISE_CLI_COMMIT }}-${{ env.CPU }}
      - name: Make the lists
        run: ./make_lists.sh  # Yours: it writes train.csv, test.csv, new.csv, and old.csv from the released system.
      - name: Gate
        run: >
          surprise-cli score --ratings train.csv --held-out test.csv --lists new.csv --baseline old.csv
          --max-worse ndcg=2% --max-worse narrowness=0.02 --max-worse homogeneity=0.05
          --markdown summary.md --report audit.html
      - name: Show the summary
        if: always() && hashFiles('summary.md') != ''
        run: cat summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: always() && hashFiles('audit.html') != ''
        with:
          name: audit
          path: audit.html
