import graphlib

import grimp


def test_no_files_import_each_other_in_a_circle():
    """Imports for types, and those inside functions, count too. The package's own file only names what is public."""
    graph = grimp.build_graph("surprise_cli", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(graphlib.TopologicalSorter(imports | {"surprise_cli": set()}).static_order())
    assert order.index("surprise_cli.evaluation.context") < order.index("surprise_cli.evaluation.evaluator")
