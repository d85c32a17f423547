import pytest

from predictor import vocabulary
from predictor.tokens import SEQUENCE_LENGTH, tokenize
from tests.predictor.asking import encode

SCALE = "__global__ void scale(float* v) { v[threadIdx.x] *= expf(2.5f); }"


def test_names_are_replaced_in_order_of_appearance():
    expected = "__global__ void A ( float * a ) { a [ threadIdx .x ] *= <expf> ( <1.0f> ) ; }"
    assert tokenize(SCALE) == expected.split()


@pytest.mark.parametrize(
    "spelling",
    [
        "__global__ void other(float* data) { data[threadIdx.x] *= expf(7.0f); }",
        "__global__ void scale( float *v )\n{\n\t// a comment\n\tv[ threadIdx . x ] *= /* two */ expf(2.5f);\n}",
        'extern "C" __attribute__((global)) void scale(float* v) {\n# 3 "a.cu"\nv[threadIdx.x] *= expf(2.5f); }',
        "static __global__ void image::scale(float* v) { v[threadIdx.x] *= std::expf(2.5f); }",
    ],
)
def test_names_layout_comments_and_preprocessing_change_nothing(spelling):
    assert encode(spelling) == encode(SCALE)


@pytest.mark.parametrize(("old", "new"), [("float", "double"), ("*=", "="), ("expf", "sinf"), ("2.5f", "2.5")])
def test_other_work_gives_other_tokens(old, new):
    assert encode(SCALE.replace(old, new)) != encode(SCALE)


def test_a_variable_may_have_a_library_name():
    assert tokenize("int half = 1; f(half);") == ["int", "a", "=", "1", ";", "A", "(", "a", ")", ";"]


def test_integers_keep_their_size():
    assert tokenize("3 100 0x100 5000u 1'000'000") == ["3", "128", "256", "65536", vocabulary.LARGE_INTEGER]


def test_short_kernels_are_padded_in_front_and_long_ones_cut_at_the_end():
    tokens = [vocabulary.TOKEN_IDS[token] for token in tokenize(SCALE)]
    assert encode(SCALE) == [vocabulary.TOKEN_IDS[vocabulary.PAD]] * (SEQUENCE_LENGTH - len(tokens)) + tokens
    long = encode(SCALE + ";" * 5000)
    assert len(long) == SEQUENCE_LENGTH
    assert long[: len(tokens)] == tokens


@pytest.mark.parametrize("text", ["", "/* open", '"open', "__attribute__((", "\0\xff é 0x", "9" * 9000, "::"])
def test_any_text_is_accepted(text):
    assert len(encode(text)) == SEQUENCE_LENGTH


def test_names_beyond_the_vocabulary_share_a_token():
    assert tokenize(" + ".join(f"name{number}" for number in range(99)))[-1] == vocabulary.VARIABLES[-1]
