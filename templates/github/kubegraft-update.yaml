# Opens one pull request for each package that has a newer allowed version.
#
# With the default token, allow Actions to create pull requests in the repository's settings. Such a pull request does
# not start other workflows by itself; a token in the secret KUBEGRAFT_TOKEN does.
name: kubegraft update

on:
  schedule:
    - cron: "17 5 * * 1-5"
  workflow_dispatch:

permissions:
  contents: read

concurrency: ${{ github.workflow }}

defaults:
  run:
    shell: bash
    working-directory: .

jobs:
  outdated:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    outputs:
      packages: ${{ steps.list.outputs.packages }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: npm ci
      - name: List
        id: list
        # A package whose source cannot be reached is listed too, and fails in its own job.
        run: |
          npx --no kubegraft outdated --format json > "$RUNNER_TEMP/outdated.json" || [ $? = 1 ]
          node -p '
            const due = require(process.argv[1]).packages.filter((each) => each.allowed !== each.current);
            "packages=" + JSON.stringify(due.map((each) => each.name));
          ' "$RUNNER_TEMP/outdated.json" >> "$GITHUB_OUTPUT"

  update:
    needs: outdated
    if: needs.outdated.outputs.packages != '[]'
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write
      pull-requests: write
    strategy:
      fail-fast: false
      max-parallel: 4
      matrix:
        package: ${{ fromJSON(needs.outdated.outputs.packages) }}
    env:
      PACKAGE: ${{ matrix.package }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: npm ci
      - name: Update
        run: |
          npx --no kubegraft update "$PACKAGE"
          npx --no kubegraft diff --format markdown > "$RUNNER_TEMP/review.md"
      - name: Propose
        env:
          GH_TOKEN: ${{ secrets.KUBEGRAFT_TOKEN || github.token }}
        run: |
          git add --all .
          if git diff --cached --quiet; then exit 0; fi
          branch="kubegraft/$PACKAGE"
          bot="41898282+github-actions[bot]@users.noreply.github.com"
          git -c user.name="github-actions[bot]" -c user.email="$bot" commit --quiet --message "Update $PACKAGE"
          gh auth setup-git
          open=$(gh pr list --head "$branch" --json number --jq '.[0].number // empty')
          if [ -n "$open" ]; then
            git fetch --quiet --depth 1 origin "$branch"
            if [ "$(git log -1 --format=%ae FETCH_HEAD)" != "$bot" ]; then
              echo "Someone has added to $branch, so it is left as it is."
              exit 0
            fi
            if git diff --quiet FETCH_HEAD HEAD; then exit 0; fi
          fi
          git push --quiet --force origin "HEAD:refs/heads/$branch"
          if [ -n "$open" ]; then
            gh pr edit "$open" --body-file "$RUNNER_TEMP/review.md"
          else
            gh pr create --head "$branch" --title "Update $PACKAGE" --body-file "$RUNNER_TEMP/review.md"
          fi
      - name: Check
        run: npx --no kubegraft check
