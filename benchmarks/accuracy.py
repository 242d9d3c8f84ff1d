"""Recall and precision of detection, on a seeded random sample of lines from real source distributions.

python -m benchmarks.accuracy                    the figures, from the labels in accuracy_labels.tsv
python -m benchmarks.accuracy --fitted           the same for the releases that the rules were fitted to
python -m benchmarks.accuracy --draw recall      the lines to label, found without the detector
python -m benchmarks.accuracy --draw precision   the candidates to label

A line gets one of three labels:

yes      It makes a choice of the operator's kind, which the operator's change would undo or move.
inert    It is of that kind, but the change would always be refused or do nothing: `drop_last` for batches of
         one, `shuffle=True` beside a sampler, or a second fit of an encoder that learns its columns.
no       Anything else: text, a value that is only handed on, a fit with no held-out data at hand, or a
         checksum that stands apart from its download.

Once a rule has been changed because of a release, it moves to FITTED, and a new figure needs new releases.
"""

import argparse
import csv
import random
import re
import sys
from collections import defaultdict
from pathlib import Path

from corpus.fetch import unpacked
from corpus.manifest import Case
from mlrepromutate.model.options import Options
from mlrepromutate.operators.catalog import choose_operators
from mlrepromutate.operators.search import find_mutants
from mlrepromutate.sources.project import Project

LABELS = Path(__file__).with_name("accuracy_labels.tsv")
SEED = 2026
LINES_EACH, CANDIDATES_EACH = 5, 3
FITTED = {
    "avalanche-lib 0.6.0": "8d0886e76dbc2a769aa581aa879c711fcf7fa069291bb9986dffdd5d07f91d4a",
    "cleanlab 2.9.0": "abe25fe0c772ced8c4b36a94e0de71726db00802224b7fb7bee06db6ff95eb4e",
    "cleanrl 1.2.0": "22c43c71f06da02ade7bb2e90c4820548696d3816d15f4cf0dcb266cf7671f72",
    "lightly 1.6.0": "05cfb780837989a92cc1255aa0dfef7413881cb99b9e1d2a21b1c2f48231a7e9",
    "pykeen 1.11.1": "702cb807c354a0d2fce0f0593db46e1fe15fba2a37e92bbb18cd1b9d0a85fe13",
    "pytorch-tabular 1.2.0": "1b96b576eb3de443840b313d0b298293eaf83dcfdbba53ed8974b76d1351b821",
    "recbole 1.2.1": "f00a94be7bf1c62d7cb5ac52bdd7c6355a499b1eb7e05d652f110fffa9a9d0a8",
    "scikit-survival 0.28.0": "f8903bf9b67bf9040c7a8b639d300b0817d9e208c8fd7bf34cc624dcc71d32ee",
    "sentence-transformers 6.2.0": "1e3cd8796ab7bcad4cfa2f51e2083d8b37b15d6b68e6fa6b91a147c67380574d",
    "skorch 1.4.0": "f7a5d3c13a3aecf0a0fe689ff25188be1145a95268f8fe81f01aaa9fbd7cead1",
    "stable-baselines3 2.9.2": "8af267e9513343f481b3f0680b7740ad79a746873db24f18a9fb2edcbd9a2df7",
    "timm 1.0.32": "f9d2e6f7132250779967ffbe79bfd9502aa45f10ea69eb1b4c73e9840cfd2041",
    "trl 1.16.0": "999bd4a85b08870b7bfa387e1efa5177d2a4b88fe82b2526a057ac5d3cc600cd",
    "tsai 1.0.1": "7ef31c7de6bf5ff551a5e3f0fbae8ee92a2cc550b1381e82485be7cd724bc012",
    "aif360 0.6.1": "635afc0bbe785e08fa242eee5e5080238193d0583bc0f5006a132050d4fb77f2",
    "deepxde 1.15.0": "2c0e8ad01b612b9c03d53786ed49010cec39453699a5e0f802d7a021d98441d4",
    "dowhy 0.14": "18f48882bc2cd3452ed3536ae3529a196acfa3b1e21b8978b71934e65cabb665",
    "learn2learn 0.2.0": "69f1d7cb0d0a6be7a2c6ad8e83e2ebbe70fb05e51d61e45e63078b40c75ea419",
    "litgpt 0.5.13": "77be78814d0334e8e32ee6dac417e9718ebad45529458995ca255af24cf15cf3",
    "opacus 1.6.0": "20d77252c1e8528cd5826fbaba345cd39ed5c3edb841707eafb6403fe276140a",
    "rl-zoo3 2.9.2": "a8d3ebddf832b818f094021aafdbcb1e694d45220a7d4141f6212c9e961d71de",
    "sbi 0.28.0": "ba24b6d4910a90c4b09b77a2ac1633509c7926b35d1eeb5e8342d0ec60bd2aa5",
    "sheeprl 0.8.4": "30bc09049cd47e264a494e3323ab4ae2e3c4297d034379205a893fc19344b154",
    "braindecode 1.8.1": "9267480d04698163e4310104680a62a8d491fcffe3fbd0a8b7006f5d01b3e8b9",
    "causalml 0.18.0": "bb77f22c031c2b62533ce3d1949f1ffd6314c7e87eb70221be7b85ff891499a5",
    "fairlearn 0.15.0": "dfdfbddc3b86d2a8e4e04e282bb29d7603f28559a28abeca97847bf5e0f79f80",
    "gpytorch 1.15.2": "380625e93f851b85f772b25c5fb0a6c6d2e3eb2ef667f1e566ab4f95b8775361",
    "pypots 1.5": "e22e8bb9949ada1132984634d00ba35003180b1cafb99cdcc19cfe659f80f598",
    "pytorch-widedeep 1.7.0": "0cd2ebd0083c4b816ac94ee5b91135ad7b4daf55ddd0d4a31aade0c4633b02aa",
    "setfit 1.2.0": "ed87e37cb7a35b04dac398c55e2dc9642a4b098d64cdf4b91a91d55dbae1de43",
    "skrub 0.11.0": "97e986f56a82d9e071aff566c10099827fbaee4959451b61f9bdaf71c3ad6c6d",
    "snntorch 1.0.0": "93c33506a5975c1d0d2387a130def02382789197314cefb2c70511b05a03536e",
    "torch-uncertainty 0.13.0": "e1755c8158b71df44a60e949975d76a74e7d42dbbb0c8623ec41a6e46013ef84",
    "tslearn 0.11.0": "83aa30459e8ad0e555f36dbf2b248b7cda7818bb5505290f3ac0c481d6aa72cf",
    "chemprop 2.3.1": "b9ddcf1b4d6657b4baddcbfd563855e00bd7d7b8baae2c460f9ef181a56edae0",
    "cornac 3.0.1": "f381e0e912bef90c63198926b5abe3c94fceb91cf086a4e3a5e6d19f05df887d",
    "darts 0.48.1": "d73bb99ec92273ab1f2b00b3c7471c0389e89e39fdc190e0bef08c93df1a0f5b",
    "doubleml 0.11.4": "352641af0c876f54a7def36fa078cdcba171fb4221c28a7fdff6e710c72d485f",
    "econml 0.17.1": "5175a9d8b78eccb1abb2faa568704aa63683a100ebc979d1f3488469cdd397a9",
    "flair 0.15.1": "780b4eeffba044c4a181f1810872fc01201c2eaed8d2ef4bcb126a6464e91933",
    "laplace-torch 0.5.1": "c6f88d0a3080a782a5810de1de2641fcecf60d6a19944ba2cbe2bded5efddf06",
    "lightautoml 0.4.2": "6cfbe07be7d44035487f55e2ac8bc5eb6cea54ecfdfd89f417d18fd9d30b14df",
    "llmcompressor 0.15.0": "e11740c5b35bb53da3797200871ce8f25dc5308e047ff95bf5ffbe53cf34a785",
    "mlxtend 0.25.0": "7fd52f1c55ea80036945490ea54c497aa2251ac03cf8e728cde12275d2169bcc",
    "moabb 1.7.2": "73d8150e44d67c430338519f1e6fb795a41b987a6662601e0a52d97a28a805fa",
    "pytabkit 1.8.0": "fb5d36bc7fe058774d68c151832329d21a4687f727ba9bbbc1155b926ad17e02",
    "scikit-activeml 1.0.1": "7c75eff9c8cbe8bb50537bf7731847590093b1fd973b7433d870505b8347f02e",
    "baal 2.1.0": "3fa436eb7c9c0ef2a3139b9d568eecdd67ce9f267556200516695ad8bd8a199b",
    "botorch 0.18.1": "f3e444efae2622b3ad88a5efe1859583ba2cd0913761f76677a189b2fd1aee99",
    "category-encoders 2.13.0": "0ac6d59204a6e2b06301b2154558add92e8356dce3c0fd82a4f733ce11515db2",
    "deepchecks 0.19.1": "12d5602cc404c81050a47b5135b66c33322dd752f8e6cad4558add049292e763",
    "deepctr-torch 0.3.0": "3ba2d2ea8d59eb196b66d164599102983e60b4b48283b5ba600c867092fb0176",
    "lime 0.2.0.1": "76960e4f055feb53e89b5022383bafc87b63f25bac6265984b0a333d1a57f781",
    "mambular 1.5.1": "9b50c04af0ed9e39fde670af7a98a21a8fe94a48d9fa6da5773a72004c044796",
    "neuralforecast 3.3.0": "73fbb9b8ba194c6f06e64d2f137855c98616af7f2488c7107abb05516a22ebe7",
    "pyro-ppl 1.9.2": "e4a4b089023777c0bc98c01db4c6ed5e39a1001985ebccfe210dc545bf5b24dd",
    "pytorch-forecasting 1.8.0": "f7de2af2fb7ce0c4ef73287666b8b79391485ff55883c974b6267b505adf0422",
    "pytorch-frame 0.3.0": "412b42002e1a21a09fc8b0c6e4f0d048bd4e5ebef2f7139bbbbae82d81040152",
    "pytorch-ignite 0.5.5": "2c14de75c939a3cc06d2e7de00b1e0a261917ef9bd874dac2e69d789dfa9cc64",
    "pytorch-tabnet 4.1.0": "18887b993a8bf86ec05a576b5cf93f09e08b778cd9f418c5b254b6566df673a5",
    "snorkel 0.10.0": "b1f36412430a810124cc0aac432fa29f41960cff2d9804d3816f9d9d0d6d44ed",
    "bayesflow 2.1.0": "71781c128ae5512533eb04b9d04e23ed63610932afe6c8337c26d1706e1764bf",
    "captum 0.9.0": "e4868e22b68224f1a5355d2b7966803c021cf9fe5d893f51f587b4002a666b54",
    "lightning-uq-box 0.4.0": "4029effa2cd8e2aa61d521b65bd4e75ca5b7a8fa23be5b383806fbf8130f3075",
    "neuralprophet 0.9.0": "06feb3d188e74f18b7febcbe2f349562cf69013ac8d85ab7674f2be4e3e0727e",
    "peft 0.22.0": "e7fca396b98e6c1b0b02538e45efd84875c4d0d074c29c837e372cd7c845647a",
    "quantus 0.6.0": "d94ebf65aefbf8ae49b4a3c328e0bd0093b48efc6c5f9c86140fcb8047d98bfb",
    "river 0.27.0": "f8791b1187b30d8a84ce98e00851aed436f5e457dafe3663c33064a078763b69",
    "shap 0.54.1": "1de58fde32686a2757bada96a7cb0a77649aa519800e5ab059faaab3900c6720",
    "skglm 0.5": "11037aec119dd2869d6b574b6cca8bae69091eeeefe06cbbd0a5aa879ad79dc7",
    "tabpfn 9.2.0": "e7fb2c6293ffef664c69838eb4cb215c79c85a0c0bd449fdf22489045d32b9eb",
    "torchgeo 0.10.1": "9dfb36737e1ddb4156cd51244bf4247c4a2bafd0d177e7b6d59288ca8ae848b7",
    "torchio 1.2.1": "5bddd38217c2ba9c897e1e8fd96d26644e492d7af74b5048866abdd764606152",
    "tpot 1.1.0": "9c2e37ce0c160e6fdb57bd738973cd4fd89952cd024ba2f9fb9ce61b70cd1883",
    "zuko 1.6.0": "edc516e51bbbf9d64e7663b617cf9293c6e1e6bbfcb39559bc383383e6663b04",
    "deslib 0.3.7": "c20b373087d79ac6a50afccefb1929d496cf9ca41b8a42ab4325a56b7b976ca1",
    "eli5 0.16.0": "6d8ab55b3535f8feecf4f98dbaadd6876121e5a2549735635cf71707d34bd47c",
    "gluonts 0.17.0": "f815d4a069be974a2a62c0eb7409a0b6c5c58fd960b562ba2a530fc2d5763c7e",
    "imodels 3.0.4": "4886647d3cd4d0d1846ccbe0f04721209d9299aa4dba8e409318d7b130a68033",
    "metric-learn 0.7.0": "2b35246a1098d74163b16cc7779e0abfcbf9036050f4caa258e4fee55eb299cc",
    "nilearn 0.14.1": "6f7ec639be2c9e4a3625ebc4f25c3de31ae3af21331c8d03e27201c482609672",
    "pyriemann 0.12": "a1450307bf3360fafe4e2e11a5db81889245f34b0042094bf8b59b7fe2bdeb9f",
    "pyts 0.14.1": "55df4fdcad5df6b1a2ca66572c1e851ac3e4688168bb5d665e915e10023cbfdc",
    "scikit-lego 0.9.10": "785a457196092e1badbf90b25a3ef31c9563ba1489bd977b45152aa2ed8e23a4",
    "scikit-uplift 0.5.1": "a182eb731fdbacce8997142d0f30bd539864db8e5236ec2e324ea1ac2bede13f",
    "scvi-tools 1.5.1": "413cab3a8b8865bb42712c1239ab3b1e78960e0739df844128d3577c1556fb18",
    "segmentation-models-pytorch 0.6.0": "5f90a7a43fac608f85a9dce66f65297d887605da9c2caafb44aa875c30180424",
    "simpletransformers 0.70.8": "a4287ee20a4138917715dc9f6d535fc51e57bb21d17ff60fb11fab0370db67bc",
    "tianshou 2.0.1": "ec81006848489c23a4952825abb034a525a625dea214a257b1854d03068d11b8",
    "torchmetrics 1.9.0": "a488609948600df52d3db4fcdab02e62aab2a85ef34da67037dc3e65b8512faa",
    "yellowbrick 1.5": "99a6336dd2e7ce586a8cde67966b79c51b479d3759f3c083d7e19ffe949f6076",
    "aeon 1.6.0": "4bc3d9ee64caf4befdf98371997052c294502ea8ad117cc8a6df6045081af381",
    "anomalib 2.7.0": "cc2f5fb457be8a344cbc8d31fc83e8269a7d6a5bdcf76e273f4e436d96aaa7e9",
    "d3rlpy 2.8.1": "2f2acec9d5973eec064dbad937979a81b3ebda2188ac751fd66492f63810be1f",
    "flaml 2.7.0": "bcb526586800362da63a152bd9a2a2ff35e739a2a15d3ff40777f94062c3abe9",
    "hiclass 5.0.8": "7b45ba4d4f336076231a34b587b00509f9e026aee2e7d47c31a53b97595ffc1a",
    "himalaya 0.4.11": "4d7cc4b6cfbdcd7688bf181fbb3f617afa59bba5b903d9b43556da07ee450e45",
    "lm-eval 0.4.13": "f592269f21a5e173d7993ae01267f61fc84be393cee1f51779e3e104a70c967e",
    "optbinning 1.0.0": "c01576886f7418dd5bbed8cf360150c14b5fafe9c409667f5072758550c62df9",
    "pytorch-metric-learning 2.9.0": "27a626caf5e2876a0fd666605a78cb67ef7597e25d7a68c18053dd503830701f",
    "scikit-fda 0.10.1": "46ef473ccc4ddcec539ab877e5716f349224c1cb685f07425799b5abbe5f08de",
    "shapash 2.10.0": "05cf94b8934ce0025a29328f6200690d8da4727cc40760f00ef362abb0c1b0fd",
    "skada 0.6.0": "e0d68b1a7caea1ef245d5051091f10bb4db4468bb356227d28c6233bc56cddf2",
    "sklearn-evaluation 0.12.2": "64b343e38d244e955be5e219b589840832c0317061b2e3b1213b670681400c71",
    "sklearn-genetic-opt 0.14.0": "cd0ac5648e0b0b0ea883752d8fbd17469459762e48d0db6fd154d879b013ba23",
    "torcheeg 1.1.3": "0d863e211e9bbd9f44f96d4840f37b81b395c9fe35afc554a1a4ca4430a1f141",
    "accelerate 1.15.0": "5654f8c5eaa0d4fa68b33e287a97765da6849bf6d51dcac874e73fbbddfb6134",
    "alibi 0.9.6": "7a5075baf62b693c4489752281c58814efca1dcd08cfe353242da9a9da9ed6c1",
    "catalyst 22.4": "e226b6d68376b12a6956debe3448e8a87409259c0125317163826f0665b17c6b",
    "gplearn 0.4.3": "3ce24bdf25fbc33ccf0b041a75e63db27804bf103e49e9f6f20824cf673b0047",
    "imbalanced-ensemble 0.2.3": "a5b50e97c3f382ad0a836fe9ccd4ca5ece42ceda0dc9c90600dda01e248f7958",
    "lifelines 0.30.3": "acd1e0ecada4280c7bb2948f39c760a0f9158a57d752c8ca29f984a86c698b7f",
    "mlens 0.2.3": "8f5a10ae0b5ef8ff83c95e617fa294e012d9b96704c29cc977dc75fb44f4b593",
    "mmengine 0.10.7": "d20ffcc31127567e53dceff132612a87f0081de06cbb7ab2bdb7439125a69225",
    "open-clip-torch 3.3.0": "904b1a9f909df8281bb3de60ab95491cd2994a509177ea4f9d6292a84fe24d6d",
    "pycox 0.3.0": "745859ecfa4097cf8e8aef06f08048a41b7b2254fcffb9fc9f8926b1f38b6b1b",
    "pykale 0.2.1": "1f19b231d0822c393bb92aa460e0cacd42b8b2ce536a0cf08fcc69339e10ce7a",
    "skmatter 0.4.1": "1d4e47369bb054aa7d609769dd6dd9609e03ec3a04a1a54393aaabd49fe8cd92",
    "skrebate 0.8.4": "4b590dfbc64ab5f6d6b215a07a472a7e8f8990f395f37bde33fe171b852b449b",
    "tsfresh 0.21.2": "a960f474498da07f5ed9992f2054db1d7483e224fdf91d89c28535c3af5cb17d",
    "umap-learn 0.5.12": "6aff02ecac5f2aad9f3c65ee518d7ae93e1a985ae38721fdcffceee4232c33c7",
}
UNSEEN = {
    "asteroid 0.7.0": "0326f28c5342495cb08ba0520efd0e21e39435dfd78854837fdd5a6c9c9ca410",
    "combo 0.1.3": "6536d6d2f0a7a3a136c2127ba82c4bd640fc245c282c2d0060ad49070e57f42a",
    "dalex 1.8.0": "b81249605fb7b78855f0ac7c81a58a19edf78b0e95e949d08803a54e2fd7ba71",
    "dask-ml 2025.1.0": "b31caeb5f603f9537ffa34bd247e0e1fcefda7c007631260f8abdee49f89b1e1",
    "evalml 0.84.0": "c1c0c547676a4ae01c9134eaca45a056c4bd4deba34fab80bab3a6f5e1b52260",
    "lightning-bolts 0.7.0": "6071cda7721087890ba01523d6580fe72b03b842766fd5018a8eb9caa99fe75c",
    "modal-python 0.4.2.1": "b184dad157bbc58f92e688835a4885fd48413312661c1a24b9575bcfee9d9ad1",
    "pygam 0.12.0": "7c098dfbfbb7a6b9fa4e1a579380e3b0b866fe8fa56f9d852ffdeaecfe56d5ea",
    "recommenders 1.2.1": "9d12a5c4d41750f4557be772c50acc2b98be897ba656ff497fd4ae375fbdf261",
    "scikeras 0.13.0": "bfc720b2755f6c09981da13c9858e999a4bf775c49b0a296847dd1adad4c5d7d",
    "scikit-optimize 0.10.2": "00a3d91bf9015e292b6e7aaefe7e6cb95e8d25ce19adafd2cd88849e1a0b0da0",
    "skops 0.16.0": "58ddb63fed9f2a8545baa1a91c45c26d44cf65c83e2fd217541c41e411cf1d74",
    "speechbrain 1.1.2": "a49328b61f6e6caa0e01ab4e32bc15b564114953e30718b1379d2e1d764e426a",
    "suod 0.1.4": "6ed58b7b1b1a97930d10a5a402705b851829eba112240444fcff89b36863cb56",
    "textattack 0.3.11": "34ddf723d89cf9d9a36cd809c4b7bcd73d5415c432bac48c410c2255b7052ace",
    "xgbse 0.3.3": "645bccfd6c6966a4651260098c0d17357b88996f8574774837f844bcfff4a704",
}
# Where a reader would look for each kind of choice. Recall is measured among the lines that match.
NUMBER = r"[\w\"'\]| :]*[=:(,]\s*[\[(]?\.?\d"
SEARCHES = {
    "random-seed": rf"(seed|random_?state|rng|PRNGKey){NUMBER}",
    "seed-removal": r"seed\w*\(|(RandomState|default_rng|Random)\([^)]|random_state=\d",
    "cv-fold-count": rf"(fold|\bcv|n_splits){NUMBER}",
    "data-split": r"stratif\w*=|(Stratified|Group)\w*(Fold|Split|Out)\(",
    "determinism-flag": r"(deterministic\w*|benchmark)\s*[=(]|hashseed",
    "eval-mode": r"\.eval\(",
    "data-order": r"shuffle=(True|False)|sort.*(glob|listdir|iterdir)",
    "split-ratio": rf"(test|train|val\w*|split)_?(size|ratio|split|frac|pct){NUMBER}",
    "preprocessing-leak": r"\.transform\(",
    "test-leak": r"\.fit\(.*train",
    "drop-last": r"DataLoader\(.*(test|val)",
    "metric-averaging": r"(average|scoring).*(macro|micro|weighted|binary)",
    "hyperparameter": rf"(\blr|learning_rate|epochs|batch_size|weight_decay|dropout|n_estimators){NUMBER}",
    "artifact-pin": r"(revision|md5|sha256|checksum|_hash)\s*[=:]",
    "sampling": r"(temperature|do_sample)[\"']?\s*[=:]",
}
FIGURES = ("recall", "precision", "recall, with inert lines")
MISTAKES = {"recall": "missed:", "precision": "look-alike:"}
SUFFIXES = (".py", ".yaml", ".yml", ".toml", ".json", ".sh", ".ipynb")


def root_of(release):
    package, version = release.split()
    return unpacked(Case(package, package, version, (FITTED | UNSEEN)[release], command=""))


def detected(root):
    """By operator, the lines at which candidates stand, and all the lines that their mutants edit."""
    starts, edited = defaultdict(set), defaultdict(set)
    for mutant in find_mutants(Project(root, Options()), choose_operators([*SEARCHES])):
        candidate = mutant.candidate
        for edit in mutant.edits:
            first = (root / edit.path).read_bytes().count(b"\n", 0, edit.start) + 1
            if edit is mutant.edits[0]:
                starts[candidate.operator].add((edit.path, first))
            edited[candidate.operator] |= {
                (edit.path, first + n) for n in range(edit.before.count(b"\n") + 1)
            }
    return starts, edited


def draw(release, sample):
    root = root_of(release)
    files = sorted(path for path in root.rglob("*") if path.suffix in SUFFIXES and path.is_file())
    lines = {
        (path.relative_to(root).as_posix(), number): line
        for path in files
        for number, line in enumerate(path.read_text("utf-8", "replace").split("\n"), 1)
        if not line.lstrip().startswith(("#", '"#', ">>>", "..."))
    }
    starts = detected(root)[0] if sample == "precision" else {}
    for operator, search in SEARCHES.items():
        if sample == "precision":
            pool, size = sorted(starts[operator] & lines.keys()), CANDIDATES_EACH
        else:
            matches = re.compile(search, re.IGNORECASE).search
            pool, size = [place for place, line in lines.items() if matches(line[:300])], LINES_EACH
        chosen = random.Random(f"{SEED} {release} {operator} {sample}").sample(pool, min(size, len(pool)))
        yield from ((release, operator, *place, sample, lines[place].strip()) for place in chosen)


def figures_of(label, sample, is_found):
    """The figures in which a labelled line counts, and whether it counts for them or against."""
    if sample == "precision":
        return {"precision": label == "yes"} if is_found else {}
    if label == "yes":
        return {"recall": is_found, "recall, with inert lines": is_found}
    return {"recall, with inert lines": is_found} if label == "inert" else {}


def print_figures(releases):
    with LABELS.open(newline="") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["release"] in releases]
    edited = {release: detected(root_of(release))[1] for release in releases}
    tallies = {name: {figure: [] for figure in FIGURES} for name in [*SEARCHES, "all"]}
    for row in rows:
        is_found = (row["path"], int(row["line"])) in edited[row["release"]][row["operator"]]
        for figure, is_right in figures_of(row["is_choice"], row["sample"], is_found).items():
            tallies[row["operator"]][figure].append(is_right)
            tallies["all"][figure].append(is_right)
            if not is_right and figure in MISTAKES:
                print(MISTAKES[figure], *list(row.values())[:4], file=sys.stderr)
    print(f"| operator | {' | '.join(FIGURES)} |\n|---|---|---|---|")
    for name, tally in tallies.items():
        cells = [
            f"{sum(t)} of {len(t)} ({sum(t) / len(t):.0%})" if t else "none drawn" for t in tally.values()
        ]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--draw", choices=["recall", "precision"])
    parser.add_argument("--fitted", action="store_true")
    arguments = parser.parse_args()
    if arguments.draw:
        drawn = sorted(row for release in UNSEEN for row in draw(release, arguments.draw))
        csv.writer(sys.stdout, delimiter="\t", lineterminator="\n").writerows(drawn)
    else:
        print_figures(FITTED if arguments.fitted else UNSEEN)
