import pytest

from napari_concord.detector.recipes import Architecture


@pytest.fixture
def quantised(torch):
    from napari_concord.detector import quantised

    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        pytest.skip("8-bit convolutions need an x86 processor with AVX2")
    return quantised


@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (1, 2)])
def test_a_convolution_is_close_at_any_scale_and_never_overflows(
    torch, quantised, stride, dilation
):
    torch.manual_seed(0)
    conv = torch.nn.Conv2d(32, 16, 3, stride, dilation, dilation).requires_grad_(False)
    conv.weight[0], conv.weight[1] = 1, 0
    noise = torch.rand(2, 32, 9, 14).contiguous(memory_format=torch.channels_last)
    for maps in (noise, 1000 * noise, 0 * noise, 0 * noise + 7):
        exact = conv(maps)
        error = (quantised.Int8Conv(conv)(maps) - exact).abs().amax(dim=(0, 2, 3))
        assert (error <= 0.08 * exact.abs().amax(dim=(0, 2, 3)) + 0.02 * maps.max()).all()


def test_only_what_follows_a_relu_is_quantised(torch, quantised):
    from napari_concord.detector.network import build_network

    assert quantised.has_int8()
    network, lowest = build_network(Architecture(), 3).eval(), []
    quantised.quantise(network)
    for part in network.modules():
        if isinstance(part, quantised.Int8Conv):
            part.register_forward_pre_hook(lambda _, maps: lowest.append(maps[0].min().item()))
    with torch.inference_mode():
        network(torch.randn(1, 3, 32, 32))
    assert (len(lowest), min(lowest)) == (12, 0)


def test_a_torch_without_the_operators_stays_in_float32(torch, quantised, monkeypatch):
    monkeypatch.setattr(torch.ops, "onednn", object())
    assert not quantised.has_int8.__wrapped__()
