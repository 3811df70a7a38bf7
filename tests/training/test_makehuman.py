import gzip

import numpy as np

from corpora import makehuman


def test_the_head_is_cut_from_the_body_with_its_targets(tmp_path):
    heights = [0] * 4 + [7] * 12  # a foot, the skin of the head, and two eyes
    lines = [f"v {index} {height} 0" for index, height in enumerate(heights)]
    for first, group in zip(range(1, 17, 4), ("body", "body", "helper-l-eye", "helper-r-eye"), strict=True):
        lines += [f"g {group}", "f " + " ".join(f"{first + k}/1" for k in range(4))]
    targets = {
        "macrodetails/asian-male-old": "4 0 .04 0",
        "macrodetails/universal-male-old-averagemuscle-averageweight": "",
        "nose/nose-curve-convex": "5 0 0 -.01",
        "asym/asymm-trunk-1-l": "0 1 1 1",
    }
    files = {f"targets/{name}.target.gz": gzip.compress(text.encode()) for name, text in targets.items()}
    for name, data in (files | {"3dobjs/base.obj": "\n".join(lines).encode()}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    arrays = makehuman.read(tmp_path)
    assert (arrays["n_skin"], arrays["quads_r_eye"].tolist()) == (4, [[8, 9, 10, 11]])
    assert np.allclose(arrays["macro_deltas"][0, :4, 1], [3, -1, -1, -1])
    assert arrays["detail_names"].tolist() == ["nose/nose-curve-convex"]
    assert np.allclose(arrays["detail_deltas"][0, 1], [0, 0, -1])
