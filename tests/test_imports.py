from graphlib import TopologicalSorter

import grimp


def test_no_files_import_each_other_in_a_circle():
    """Late imports count too. The sorter raises an error that names the circle."""
    graph = grimp.build_graph("envbuilder", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("envbuilder.core.errors") < order.index("envbuilder.resolve.attempts")
