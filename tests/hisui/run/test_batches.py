"""A function of images takes a batch, and gives what it gives for each image, stacked."""

import dask.array as da
import numpy as np
import pytest

import hisui
import vsoc

SOURCE = """
(image)a, (image)b, (int)n > Mix > a, (image)grey, (long)count, (pixel)corner, (bool)any {
  grey = blank(a, 1, float32);
  corner = a[0, 0];
  (pixel)p@a { p = p[1, 0] / 2 + b[p] / 2;  grey[p] = p.G * 0.5;  count += p.R > n; }
  any = count > 0;
}
(image)a > Shift > a { (pixel)p@a { p = p[1, 1]; } }
(image)a > Spots > (array)spots { (pixel)p@a { if (p.V > 0) emit(spots, p.x, p.y); } }
(image)a > Look > (int)found { table = {5, 6};  found = table[a[0, 0].V]; }
"""


@pytest.fixture(scope="module")
def program():
    return hisui.compile(SOURCE)


def batch_of(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def assert_stacked(found, singles):
    for stack, results in zip(found, zip(*singles, strict=True), strict=True):
        assert np.array_equal(stack, np.stack(results))
        assert stack.dtype == np.stack(results).dtype


@pytest.mark.parametrize("shape", [(1, 4, 5, 3), (2500, 3, 2, 3), (3, 400, 500, 3), (2, 0, 5, 3)])
def test_results_are_stacked_and_a_single_image_goes_to_every_call(program, shape):
    a = batch_of(*shape)
    b = a[::-1, :, ::-1]
    assert_stacked(
        program.Mix(a, b, 99), [program.Mix(*pair, 99) for pair in zip(a, b, strict=True)]
    )
    assert_stacked(program.Mix(a, b[0], 99), [program.Mix(each, b[0], 99) for each in a])


def test_on_opencl(program, device):
    a = batch_of(5, 9, 8, 3)
    found = hisui.compile(SOURCE, target="opencl").Mix(a, a[0], 99)
    assert_stacked(found, [program.Mix(each, a[0], 99) for each in a])


def test_an_empty_batch_gives_empty_stacks(program):
    a = batch_of(0, 4, 5, 3)
    assert [each.shape for each in program.Mix(a, a, 0)] == [a.shape, (0, 4, 5), (0,), (0, 3), (0,)]


def test_lists_and_converted_types_are_batches_too(program):
    masks = batch_of(3, 4, 5, 1) > 99
    wanted = np.stack([program.Shift(each) for each in masks])
    assert np.array_equal(program.Shift(masks), wanted)
    assert np.array_equal(program.Shift(list(masks)), wanted)


@pytest.mark.parametrize("shape", [(1500, 4, 5, 1), (3, 800, 700, 1)])
def test_out_may_be_the_batch_or_overlap_it(program, shape):
    wanted = program.Shift(batch_of(*shape))
    for view in (lambda a: a, lambda a: a[::-1], lambda a: np.zeros_like(a)[..., 0]):
        a = batch_of(*shape)
        out = view(a)
        assert program.Shift(a, out=out) is out
        assert np.array_equal(out.reshape(wanted.shape), wanted)


def test_results_of_unequal_size_make_a_list(program):
    a = np.zeros((1100, 2, 2, 1), np.uint8)
    a[:, 0, 1] = 1
    assert program.Spots(a).shape == (1100, 1, 2)
    a[-1, 1, 0] = 1
    found = program.Spots(a)
    assert [each.tolist() for each in found] == [[[1, 0]]] * 1099 + [[[1, 0], [0, 1]]]


def test_an_error_names_its_image(program):
    a = np.zeros((9, 2, 2, 1), np.uint8)
    a[6] = 2
    with pytest.raises(vsoc.Error, match=r"(?s)index 2 is out of range.*in image 6 of the batch"):
        program.Look(a)


def test_mistakes(program):
    a = batch_of(3, 4, 5, 3)
    with pytest.raises(vsoc.Error, match="'b' is a batch of 2, but 'a' of 3"):
        program.Mix(a, a[:2], 0)
    with pytest.raises(vsoc.Error, match=r"a batch of 3 cannot have the shape \(2, 4, 5, 3\)"):
        program.Shift(a, out=a[:2].copy())
    with pytest.raises(vsoc.Error, match=r"has the shape \(4, 5, 3\), but out= has \(4, 4, 3\)"):
        program.Shift(a, out=a[:, :, :4].copy())
    with pytest.raises(vsoc.Error, match="but out= is int16"):
        program.Shift(a, out=a.astype(np.int16))
    with pytest.raises(vsoc.Error, match=r"the channels come last.*add \[..., None\]"):
        program.Shift(a[..., 0])
    with pytest.raises(vsoc.Error, match="map_blocks"):
        program.Shift(da.from_array(a))


def test_explain_tells_how_the_images_run(program):
    assert program.Shift.explain(batch_of(7, 4, 5, 1)).endswith("7, whose images run side by side")


def test_a_batch_goes_with_no_stream_or_dask_array(program):
    a = batch_of(3, 4, 5, 3)
    with pytest.raises(vsoc.Error, match="'b' is a batch, which cannot go with a Dask array"):
        program.Mix(da.from_array(a[0]), a, 0)
    source = "(stream)st, (image)a > main > (stream)o { (image)f@st { emit(o, a); } }"
    with pytest.raises(vsoc.Error, match="'a' is a batch, which cannot go with a stream"):
        hisui.compile(source).main(a, a)
