"""`python -m napari_concord`, which is also what `torchrun -m` starts."""

from napari_concord.cli import main

if __name__ == "__main__":
    main()
