"""Runs in the Python that has MediaPipe 0.10.14: `TASK INPUT OUTPUT.npz [HAIR_MODEL]`."""

import json
import sys
import time
from pathlib import Path

import mediapipe as mp
import numpy as np
from PIL import Image

_HAIR_SIDE = 512
_HAIR_GRAPH = """
input_stream: "picture" output_stream: "mask"
node { calculator: "TfLiteCustomOpResolverCalculator" output_side_packet: "OP_RESOLVER:ops" }
node { calculator: "TensorConverterCalculator" input_stream: "IMAGE:picture" output_stream: "TENSORS:in"
  options { [mediapipe.TensorConverterCalculatorOptions.ext] { zero_center: false max_num_channels: 4 } } }
node { calculator: "InferenceCalculator" input_stream: "TENSORS:in" output_stream: "TENSORS:out"
  input_side_packet: "OP_RESOLVER:ops"
  options { [mediapipe.InferenceCalculatorOptions.ext] { model_path: %s delegate { xnnpack {} } } } }
node { calculator: "TensorsToSegmentationCalculator" input_stream: "TENSORS:out" output_stream: "MASK:mask"
  options { [mediapipe.TensorsToSegmentationCalculatorOptions.ext] {
    activation: SOFTMAX output_layer_index: 1 } } }
"""


def _points(result, pixels: np.ndarray, most: int) -> np.ndarray:
    points = np.full((most, 478, 2), np.nan)
    for slot, face in enumerate(result.multi_face_landmarks or ()):
        points[slot] = np.array([(each.x, each.y) for each in face.landmark]) * pixels.shape[1::-1]
    return points


def photos(listing: str) -> dict:
    mesh, points = mp.solutions.face_mesh.FaceMesh(True, max_num_faces=6, refine_landmarks=True), []
    for path in json.loads(Path(listing).read_text(encoding="utf-8")):
        pixels = np.array(Image.open(path).convert("RGB"))
        points.append(_points(mesh.process(pixels), pixels, 6))
    return {"points": points}


def video(frames: str) -> dict:
    mesh, points, seconds = mp.solutions.face_mesh.FaceMesh(refine_landmarks=True), [], []
    for pixels in map(np.array, np.load(frames, mmap_mode="r")):
        start = time.process_time()
        result = mesh.process(pixels)
        seconds.append(time.process_time() - start)
        points.append(_points(result, pixels, 1)[0])
    return {"points": points, "seconds": seconds}


def masks(crops: str, hair_model: str) -> dict:
    selfie = mp.solutions.selfie_segmentation.SelfieSegmentation(0)
    graph, hair, person = mp.CalculatorGraph(graph_config=_HAIR_GRAPH % json.dumps(hair_model)), [], []
    pictures = np.load(crops, mmap_mode="r")

    def keep(_, packet) -> None:
        mask = Image.fromarray(np.uint8(255 * mp.packet_getter.get_image(packet).numpy_view()))
        hair.append(np.array(mask.resize(pictures.shape[1:3], Image.Resampling.BOX)))

    graph.observe_output_stream("mask", keep)
    graph.start_run()
    for index, pixels in enumerate(map(np.array, pictures)):
        large = Image.fromarray(pixels).resize((_HAIR_SIDE, _HAIR_SIDE), Image.Resampling.BILINEAR)
        large.putalpha(0)  # the channel for the last frame's mask
        frame = mp.packet_creator.create_image_frame(np.array(large), image_format=mp.ImageFormat.SRGBA)
        graph.add_packet_to_input_stream("picture", frame.at(index))
        graph.wait_until_idle()
        person.append(np.uint8(255 * selfie.process(pixels).segmentation_mask))
    return {"hair": hair, "person": person}


def hands(crops: str) -> dict:
    finder, pictures = mp.solutions.hands.Hands(True, 2, 0, 0.4), np.load(crops, mmap_mode="r")
    points = np.full((len(pictures), 2, 21, 2), np.nan)
    for index, pixels in enumerate(map(np.array, pictures)):
        for slot, hand in enumerate((finder.process(pixels).multi_hand_landmarks or ())[:2]):
            points[index, slot] = np.array([(each.x, each.y) for each in hand.landmark]) * pixels.shape[1::-1]
    return {"points": points}


if __name__ == "__main__":
    task, source, target, *more = sys.argv[1:]
    np.savez(
        target, **{"photos": photos, "video": video, "masks": masks, "hands": hands}[task](source, *more)
    )
