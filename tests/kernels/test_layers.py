"""check_function on convolutions, pools, batch norms and sorts that are written by hand."""

from functools import partial

import torch
import torch.nn.functional as F  # noqa: N812

from checking import CheckTest
from tensorcheck import Floats

IMAGES = "n c h w, o c 3 3"


def conv(x, w):
    return F.conv2d(x, w, padding="same")


def winograd(x, w, half=0.5):
    """F(2x2, 3x3), after Lavin and Gray."""
    of_tile = x.new_tensor([[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]])
    of_weight = x.new_tensor([[1, 0, 0], [0.5, half, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]])
    back = x.new_tensor([[1, 1, 1, 0], [0, 1, -1, -1]])
    height, width = x.shape[2:]
    tiles = F.pad(x, (1, 1 + width % 2, 1, 1 + height % 2)).unfold(2, 4, 2).unfold(3, 4, 2)
    products = torch.einsum(
        "ncyxij,ocij->noyxij", of_tile @ tiles @ of_tile.T, of_weight @ w @ of_weight.T
    )
    out = (back @ products @ back.T).transpose(3, 4).flatten(4).flatten(2, 3)
    return out[..., :height, :width]


def causal(x, w):
    return F.conv1d(F.pad(x, (w.shape[-1] - 1, 0)), w, groups=len(w))


def by_fft(x, w, missing=0):
    size = max(x.shape[-1], x.shape[-1] + w.shape[-1] - 1 - missing)
    spectrum = torch.fft.rfft(x, size) * torch.fft.rfft(w[:, 0].flip(-1), size)
    return torch.fft.irfft(spectrum, size)[..., : x.shape[-1]]


def windows(x, fill):
    return F.pad(x, (1, 1, 1, 1), value=fill).unfold(2, 3, 2).unfold(3, 3, 2).flatten(-2)


def batch_norm(x, mean, variance, correction=1):
    with torch.no_grad():
        mean.lerp_(x.mean(0), 0.1)
        variance.lerp_(x.var(0, correction=correction), 0.1)
    return (x - x.mean(0)) / (x.var(0, correction=0) + 1e-5).sqrt()


def by_ranks(x, key=lambda x: x):
    """Of equal elements the last comes first."""
    own, other = key(x)[..., :, None], key(x)[..., None, :]
    ranks = ((other < own) | (other == own).triu(1)).sum(-1)
    order = torch.empty_like(ranks).scatter(-1, ranks, torch.arange(x.shape[-1]).expand_as(x))
    return x.gather(-1, order), order


class Layers(CheckTest):
    def passes(self, *args, **options):
        return super().passes(*args, **({"effort": 0.15} | options))

    def test_winograd(self):
        self.passes(winograd, conv, IMAGES, empty=False)
        self.fails(partial(winograd, half=0.5005), conv, IMAGES, saying="is wrong")

    def test_a_convolution_by_fft(self):
        self.passes(by_fft, causal, "n c l, c 1 k", empty=False)
        self.fails(partial(by_fft, missing=1), causal, "n c l, c 1 k", saying="out is wrong")

    def test_a_convolution_with_tf32(self):
        def cut(x):
            return x + ((x.detach().view(torch.int32) & -(2**13)).view(x.dtype) - x.detach())

        def function(x, w):
            return causal(cut(x.contiguous()), cut(w.contiguous()))

        terms = {"dtypes": "float32", "saying": "out"}
        self.needs({"tf32": True}, function, causal, "2 c l, c 1 3", **terms)

    def test_a_kernel_that_takes_any_dense_image_for_a_contiguous_one(self):
        def like(x):
            return F.avg_pool2d(x, 3, 2, 1)

        def function(x):
            if x.is_contiguous(memory_format=torch.channels_last):
                x = x.as_strided(x.shape, torch.empty(x.shape).stride())
            return like(x)

        text = self.fails(function, like, "n c 3 3", saying="x is channels_last")
        self.assertRaises(AssertionError, self.reproduce, text, function)
        self.reproduce(text, like)

    def test_max_pool(self):
        def like(x):
            return F.max_pool2d(x, 3, 2, 1)

        # One shares the gradient at a tie, and the other does not.
        self.passes(lambda x: windows(x, -torch.inf).amax(-1), like, "n 2 h w")
        self.passes(like, like, "n 2 h w", dtypes="bfloat16")
        self.fails(lambda x: windows(x, 0).amax(-1), like, "n 2 h w", saying="out is wrong")

    def test_average_pool(self):
        def like(x):
            return F.avg_pool2d(x, 3, 2, 1, count_include_pad=False)

        def right(x):
            return windows(x, 0).sum(-1) / windows(torch.ones_like(x), 0).sum(-1)

        self.passes(right, like, "n 2 h w")
        self.fails(lambda x: windows(x, 0).mean(-1), like, "n 2 h w", saying="out is wrong")

    def test_the_running_statistics_of_batch_norm_are_compared(self):
        def like(x, mean, variance):
            return F.batch_norm(x, mean, variance, training=True)

        running = partial(Floats, gradient=False, written=True)
        terms = {
            "arguments": {"mean": running(), "variance": running(low=0)},
            "extents": {"n": range(2, 999)},
            "empty": False,
        }
        self.passes(batch_norm, like, "n c, c, c", **terms)
        biased = partial(batch_norm, correction=0)
        self.fails(biased, like, "n c, c, c", saying="variance is wrong", **terms)

    def test_sort(self):
        def like(x):
            return tuple(x.sort())

        terms = {"nan": False, "extents": {"d": range(1, 300)}}
        self.passes(by_ranks, like, "n d", **terms)
        coarse = partial(by_ranks, key=lambda x: x.half())
        self.fails(coarse, like, "n d", saying="is wrong", **terms)
        self.fails(lambda x: (like(x)[0], like(-x)[1]), like, "n d", saying="is wrong", **terms)
