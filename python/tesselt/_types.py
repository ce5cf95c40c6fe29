from typing import Literal, TypeAlias

Activation: TypeAlias = Literal["relu", "gelu", "silu", "sigmoid"]
Precision: TypeAlias = Literal["standard", "pedantic", "tf32", "fast_accumulate"]
Element: TypeAlias = Literal["e2m1", "e2m3", "e3m2", "u4"]
