"""The published results, for tests of what is made from them."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
PUBLISHED = ROOT / "results" / "cpu-small.json"
NASTY = r"=1+1 <script>alert(1)</script> | $x_$ \input{x} 100% & [a](b) #~^ 数"
