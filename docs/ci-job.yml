# A GitHub Actions job that fails when a recommender's lists surprise too little.
# Set the repository variable SURPRISE_CLI_URL to the git URL of your copy of surprise-cli.
name: filter-bubble
on: [pull_request]
jobs:
  surprise:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "git+${{ vars.SURPRISE_CLI_URL }}"
      - run: ./make_lists.sh  # Yours: it writes ratings.csv and lists.csv.
      - run: surprise-cli score --ratings ratings.csv --lists lists.csv --out scores.csv --fail-under 0.35
