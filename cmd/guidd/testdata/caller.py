# Usage: python3 caller.py TOKEN HOST... For each line of input, "COUNT AFTER", it prints the IDs or the error's code.
import pathlib
import sys

sys.dont_write_bytecode = True
sys.path.insert(0, str(pathlib.Path(__file__).resolve().parent.parent / "clients"))
from guidd import Guidd

client = Guidd(sys.argv[2:], sys.argv[1])
for line in sys.stdin:
    try:
        print(*client.new_ids(*map(int, line.split())), flush=True)
    except Exception as error:
        print(f"{getattr(error, 'code', None)}: {error!r}", flush=True)
