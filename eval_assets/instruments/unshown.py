"""The columns of the outputs that a judge's default prompt leaves out, and that may matter."""

from eval_assets import sql
from eval_assets.conversations import SYSTEM_MESSAGE
from eval_assets.judging.prompt import Unshown
from eval_assets.readers import column_name
from eval_assets.suite import SuiteConfig

# Several words, or a script that needs no spaces.
_PROSE = r"\S\s+\S|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{4}"


def unshown_columns(con: sql.Connection, outputs: str, config: SuiteConfig, judge: str) -> Unshown:
    """Nothing is in doubt once `identity` says what makes an item, or a prompt file says what to show."""
    instrument = config.live(judge)
    if config.identity or instrument.prompt:
        return Unshown()
    judged = f"list_contains({sql.literals(instrument.systems)}, system)" if instrument.systems else "true"
    known = sql.literals([*map(column_name, (column for use in config.uses for column in use.columns)), "rewritten_by"])
    rows = con.execute(
        f"""SELECT name, bool_or(is_prose),
                   bool_or(has_no_input AND (is_prose OR has_no_context AND name IS DISTINCT FROM $cluster))
            FROM (SELECT *, regexp_matches(text, $prose) AS is_prose FROM (
                SELECT system, input IS NULL AS has_no_input, context IS NULL AS has_no_context,
                       unnest(map_keys(extra)) AS name, unnest(map_values(extra)) AS text
                FROM {outputs} WHERE {judged}))
            WHERE NOT list_contains({known}, name)
            GROUP BY name HAVING count(DISTINCT (system, text)) > count(DISTINCT system) ORDER BY name""",
        {"prose": _PROSE, "cluster": config.cluster and column_name(config.cluster)},
    ).fetchall()
    questions = [name for name, _, may in rows if may and name != SYSTEM_MESSAGE]
    return Unshown([name for name, is_prose, _ in rows if is_prose], questions)
