"""numba pipelines that optimize a kernel once, together with everything that it calls.

numba optimizes each function together with its callees and emits machine code for it, so the code
at the bottom of a call chain is compiled once for each level above it. Only an entry point is
called from Python, so the other functions need only their unoptimized IR.
"""

from typing import Any, ClassVar

from llvmlite.binding import Linkage, parse_assembly
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_ENVIRONMENT_PREFIX = "_ZN08NumbaEnv"


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _change_linkage(self, old: Linkage, new: Linkage) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == old:
                function.linkage = new


class _CalleeLibrary(_Library):
    def _optimize_final_module(self) -> None:
        self._change_linkage(Linkage.external, Linkage.linkonce_odr)  # saves a copy when linking

    def _finalize_final_module(self) -> None:
        """Emit only the variables in which numba stores each function's Python environment."""
        names = [variable.name for variable in self._final_module.global_variables]
        lines = [
            f'@"{name}" = common global ptr null'
            for name in names
            if name.startswith(_ENVIRONMENT_PREFIX)
        ]
        header = str(self._codegen._create_empty_module(self.name))
        self._codegen._add_module(parse_assembly("\n".join([header, *lines])))
        self._codegen._engine.finalize_object()
        self._finalize_dynamic_globals()
        self._finalized = True


class _EntryLibrary(_Library):
    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.enable_object_caching()

    def _optimize_final_module(self) -> None:
        """Run one pipeline. The callees are internal, so that it removes their unused arguments."""
        self._change_linkage(Linkage.linkonce_odr, Linkage.internal)
        pass_manager, pass_builder = self._codegen._module_pass_manager()
        pass_manager.run(self._final_module, pass_builder)


class CalleeCompiler(Compiler):  # type: ignore[misc]
    """The pipeline of a function that only kernels call."""

    library_class: ClassVar[type[_Library]] = _CalleeLibrary

    def compile_extra(self, function: Any) -> Any:
        """Compile ``function`` into a library of ``library_class``."""
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__name__)
        return super().compile_extra(function)


class EntryCompiler(CalleeCompiler):
    """The pipeline of a `compiled` function."""

    library_class = _EntryLibrary
