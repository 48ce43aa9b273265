"""Tables as CSV, Markdown and LaTeX files."""

from pathlib import Path

import pandas as pd

from hebbkit.errors import StorageError


def _markdown(table: pd.DataFrame, caption: str) -> str:
    flat = table.set_axis(table.columns.to_frame().agg(" ".join, axis=1).tolist(), axis=1).reset_index()
    return f"{caption}\n\n{flat.to_markdown(index=False, disable_numparse=True)}\n"


def _latex(table: pd.DataFrame, caption: str, name: str) -> str:
    styled = table.style.format(escape="latex").format_index(escape="latex")
    latex = styled.to_latex(
        caption=caption.replace("%", r"\%"),
        label=f"tab:{name}",
        column_format="l" * table.index.nlevels + "c" * len(table.columns),
        hrules=True,
        multicol_align="c",
        multirow_align="naive",
    )
    begin, small = r"\begin{tabular}", r"\centering\scriptsize\setlength{\tabcolsep}{3pt}"
    latex = latex.replace(" ± ", r"${\pm}$").replace(begin, f"{small}\n{begin}")
    return "% Needs \\usepackage{booktabs}\n" + latex


def write(folder: Path, name: str, caption: str, table: pd.DataFrame, numbers: pd.DataFrame) -> None:
    """`table`, which holds text, as Markdown and LaTeX, and the numbers behind it as CSV."""
    texts = {
        "csv": numbers.to_csv(index=False, lineterminator="\n"),
        "md": _markdown(table, caption),
        "tex": _latex(table, caption, name),
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for kind, text in texts.items():
            (folder / f"{name}.{kind}").write_text(text, "utf-8")
    except OSError as error:
        raise StorageError(f"Cannot write in {folder} ({error.strerror}). Set export_dir.") from error
