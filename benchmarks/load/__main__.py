"""200 open sockets, and 50 agents who each ask every 30 s during a bulk import; then ever more, until it refuses.

    python -m benchmarks.load WORK [EVAL_DIR...] [--stack] [--seconds 600]

A scripted LLM streams each answer. Everything runs on loopback, and ends by itself.
"""

from contextlib import ExitStack

import psutil

from benchmarks.blends import stored_corpus
from benchmarks.formats import cpu_name
from benchmarks.installs import Machine, arguments
from tests.fake_llm import FakeLlm


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="how long the desk is busy")
    options = parser.parse_args()
    corpus = stored_corpus(options.work, options.sets)
    with ExitStack() as cleanup:
        machine = Machine(options.work, stack=options.stack, cleanup=cleanup)
        llm = cleanup.enter_context(FakeLlm())
        install = machine.install("busy", empty=True).given(LLM_BASE_URL=llm.url, LLM_MODEL="scripted")
        install.set_up_django()
        from benchmarks.load.run import measure

        print(f"{cpu_name()}, {psutil.cpu_count()} cores; {machine.name}\n")
        measure(install, corpus, llm, options.seconds)


if __name__ == "__main__":
    main()
